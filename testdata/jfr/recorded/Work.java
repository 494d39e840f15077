import jdk.jfr.Event;
import jdk.jfr.Name;

/** Computes, allocates, waits for a lock, and commits three events of its own. */
public class Work {
  @Name("shop.Order")
  static class Order extends Event {
    String item;
    int count;
    double price;
    boolean isGift;
  }

  static final Object LOCK = new Object();
  static volatile Object kept;

  static long fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  }

  static void allocate() {
    for (int i = 0; i < 8; i++) kept = new byte[4 << 20];
  }

  static void order(int count) {
    Order order = new Order();
    order.begin();
    order.item = "tea \u8336 \ud83c\udf75";
    order.count = count;
    order.price = 2.5 * count;
    order.isGift = count == 2;
    for (int i = 0; i < 20; i++) kept = fibonacci(32);
    order.commit();
  }

  static void enter() {
    synchronized (LOCK) {
      kept = null;
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    Thread waiter = new Thread(Work::enter, "waiter");
    synchronized (LOCK) {
      waiter.start();
      for (int count = 1; count <= 3; count++) order(count);
    }
    waiter.join();
    allocate();
    System.gc();
  }
}

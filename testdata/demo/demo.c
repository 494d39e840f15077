// A small workload with a few functions of different cost. It uses no C library, so that every
// sample falls in this one file.
enum { LIMIT = 400000, ITEMS = 12000 };

static int items[ITEMS];
volatile long result;

static long collatz_steps(long n) {
  long steps = 0;
  for (; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

static void longest_collatz(void) {
  for (long n = 1; n < LIMIT; n++) {
    long steps = collatz_steps(n);
    if (steps > result) result = steps;
  }
}

static int is_prime(int n) {
  for (int divisor = 2; divisor * divisor <= n; divisor++) {
    if (n % divisor == 0) return 0;
  }
  return 1;
}

static void count_primes(void) {
  for (int n = 2; n < 2 * LIMIT; n++) result += is_prime(n);
}

static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static void insertion_sort(void) {
  for (int i = 0; i < ITEMS; i++) {
    int item = i * 7919 % ITEMS, at = i;
    for (; at > 0 && items[at - 1] > item; at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

void run(void) {
  longest_collatz();
  count_primes();
  result += fibonacci(33);
  insertion_sort();
}

// The entry point for x86-64: run(), then exit(0).
__asm__(
    ".globl _start; .type _start, @function\n"
    "_start: call run; mov $60, %eax; xor %edi, %edi; syscall\n"
    ".size _start, . - _start");

struct Counter(u64);

impl Counter {
    #[inline(never)]
    fn sum_of_squares(&self) -> u64 {
        (0..self.0).map(std::hint::black_box).map(|n| n * n).sum()
    }
}

fn main() {
    println!("{}", Counter(std::env::args().count() as u64).sum_of_squares());
}

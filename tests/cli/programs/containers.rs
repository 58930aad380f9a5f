// Each line that ends in "blamed" holds less at the peak than the one before.
use std::collections::HashMap;
use std::hint::black_box;

fn main() {
    let numbers: Vec<u64> = (0..black_box(500_000)).collect(); // blamed
    let text = "x".repeat(black_box(2_000_000)); // blamed
    let mut index = HashMap::new();
    for n in 0..20_000u64 {
        index.insert(n, n); // blamed
    }
    let copy = text[..400_000].to_string(); // blamed
    black_box((&numbers, &index, &copy));
}

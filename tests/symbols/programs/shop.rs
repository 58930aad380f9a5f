// The tests know these line numbers.
extern "C" {
    fn here();
}

mod store {
    #[inline(always)]
    fn add() {
        unsafe { crate::here() }
    }

    #[inline(never)]
    pub fn order() {
        add();
        std::hint::black_box(1);
    }
}

fn main() {
    store::order();
}

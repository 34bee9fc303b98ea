// Allocates from a generic function in a module, through an inlined function.
mod store {
    pub struct Bag<T>(pub Vec<T>);

    #[inline(always)]
    fn room<T>(count: usize) -> Vec<T> {
        Vec::with_capacity(count)
    }

    #[inline(never)]
    pub fn fill<T>(count: usize) -> Bag<T> {
        Bag(room(count))
    }
}

fn main() {
    let bag = store::fill::<u8>(std::hint::black_box(3001));
    std::mem::forget(std::hint::black_box(bag.0));
}

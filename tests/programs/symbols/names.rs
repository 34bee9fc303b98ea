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

// As std::hint::black_box, which older compilers lack.
fn opaque<T>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&*std::mem::ManuallyDrop::new(value)) }
}

fn main() {
    let bag = store::fill::<u8>(opaque(3001));
    std::mem::forget(opaque(bag.0));
}

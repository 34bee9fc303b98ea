// Fills seeded collections, prints the type that each live block should have, and waits.
use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hint::black_box;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

// Each block is noted with the label of the moment, under an address that is no pointer.
static mut NOTES: [(usize, &str); 1 << 14] = [(0, ""); 1 << 14];
static mut COUNT: usize = 0;
static mut LABEL: &str = "";

struct Noting;

unsafe impl GlobalAlloc for Noting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = System.alloc_zeroed(layout);
        NOTES[COUNT] = (!(block as usize), LABEL);
        COUNT += 1;
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        for i in 0..COUNT {
            if NOTES[i].0 == !(block as usize) {
                NOTES[i] = (0, "");
            }
        }
        System.dealloc(block, layout)
    }
}

#[global_allocator]
static ALLOCATOR: Noting = Noting;

fn noted<T>(label: &'static str, make: impl FnOnce() -> T) -> T {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(LABEL), label) };
    let made = black_box(make());
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(LABEL), "") };
    made
}

struct Leaf([u64; 5]);
struct Twig(Box<Leaf>, [u64; 2]);

trait Part {}
impl Part for Twig {}

enum Value {
    Nothing,
    One(Box<Leaf>),
    Other(u32, Box<Twig>),
    Text(String),
}

#[derive(Default)]
struct World {
    values: Vec<Value>,
    queue: VecDeque<Box<Leaf>>,
    by_name: HashMap<String, Rc<Twig>>,
    ordered: BTreeMap<u64, Box<Leaf>>,
    parts: Vec<Box<dyn Part>>,
    maybe: Option<Vec<u32>>,
    text: Option<Arc<str>>,
}

static SHARED: OnceLock<Mutex<Arc<Twig>>> = OnceLock::new();

fn leaf() -> Box<Leaf> {
    noted("typed::Leaf", || Box::new(Leaf([1; 5])))
}

fn twig<T>(wrap: impl FnOnce(Twig) -> T) -> T {
    let twig = Twig(leaf(), [2; 2]);
    noted("typed::Twig", || wrap(twig))
}

fn text(number: u64) -> String {
    noted("String", || format!("text {}", number))
}

#[inline(never)]
fn fill(world: &mut World, mut seed: u64) {
    let mut random = |limit: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % limit
    };
    for i in 0..20 + random(200) {
        let value = match random(4) {
            0 => Value::Nothing,
            1 => Value::One(leaf()),
            2 => Value::Other(7, twig(Box::new)),
            _ => Value::Text(text(i)),
        };
        noted("Vec<typed::Value>", || world.values.push(value));
        let (front, kept, name, shared) = (leaf(), leaf(), text(i), twig(Rc::new));
        noted("VecDeque<Box<typed::Leaf>>", || world.queue.push_front(front));
        noted("BTreeMap<u64, Box<typed::Leaf>>", || world.ordered.insert(random(1000), kept));
        noted("HashMap<String, Rc<typed::Twig>>", || world.by_name.insert(name, shared));
    }
    let part = twig(Box::new);
    noted("Vec<Box<dyn typed::Part>>", || world.parts.push(part));
    world.maybe = noted("Vec<u32>", || Some(vec![1; 9]));
    world.text = noted("Arc<str>", || Some("some text".into()));
    SHARED.get_or_init(|| Mutex::new(twig(Arc::new)));

    // What is taken out leaves a pointer behind, which says nothing.
    let (gone, name) = (Box::new(Leaf([3; 5])), "gone".to_string());
    noted("Vec<typed::Value>", || world.values.push(Value::One(gone)));
    std::mem::forget(world.values.pop());
    let gone = Rc::new(Twig(Box::new(Leaf([3; 5])), [3; 2]));
    noted("HashMap<String, Rc<typed::Twig>>", || world.by_name.insert(name, gone));
    std::mem::forget(world.by_name.remove_entry("gone"));
}

extern "C" {
    fn dprintf(fd: i32, format: *const u8, ...) -> i32;
    fn getchar() -> i32;
}

fn main() {
    let seed = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut world = World::default();
    fill(&mut world, seed);
    unsafe {
        for i in 0..COUNT {
            let label = NOTES[i].1;
            if !label.is_empty() {
                dprintf(1, b"%.*s\n\0".as_ptr(), label.len() as i32, label.as_ptr());
            }
        }
        dprintf(1, b"ready %d\n\0".as_ptr(), std::process::id());
        getchar();
    }
    black_box(&world);
}

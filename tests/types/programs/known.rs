// See known.cpp.
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
struct Order {
    _id: u64,
    _price: f64,
    _count: u32,
}
#[derive(Clone)]
struct Trade {
    _id: u64,
    _price: f64,
    _count: u32,
}
const ORDER: Order = Order { _id: 1, _price: 2.0, _count: 3 };
const TRADE: Trade = Trade { _id: 4, _price: 5.0, _count: 6 };

#[inline(never)]
fn keep<T>(value: T) {
    std::mem::forget(black_box(value));
}

#[inline(never)]
fn cases(count: usize) {
    keep(Box::new(ORDER)); // is: known::Order
    keep(Rc::new(ORDER)); // is: Rc<known::Order>
    keep(Arc::new(TRADE)); // is: Arc<known::Trade>
    keep(Vec::<u32>::with_capacity(count)); // is: u32[]
    keep(vec![0u8; count]); // is: u8[]
    keep(String::with_capacity(count)); // is: String
    keep(black_box("some text").to_string()); // is: String
    keep(format!("{count} and {count}")); // is: String

    // Of one layout, so that the optimizer merges the functions that grow and copy them.
    let (mut orders, mut trades) = (Vec::new(), Vec::new());
    let (mut by_id, mut seen) = (HashMap::new(), HashSet::new());
    let (mut queue, mut sorted) = (VecDeque::new(), BTreeMap::new());
    let (mut text, mut names) = (String::new(), Vec::new());
    for number in 0..count {
        orders.push(ORDER); // is: known::Order[]
        trades.push(TRADE); // is: known::Trade[]
        by_id.insert(number, ORDER); // is: HashMap<usize, known::Order> table
        seen.insert(number as u32); // is: HashSet<u32> table
        queue.push_back(number as i16); // is: i16[]
        sorted.insert(number, 0.5f32); // may be: BTreeMap<usize, f32> node
        text.push_str("more"); // is: String
        names.push(Some(String::new())); // is: Option<String>[]
    }
    keep(black_box(&orders).clone()); // may be: known::Order[]
    keep(black_box(&trades).clone()); // may be: known::Trade[]
    keep((0..count).map(|n| n as f64).collect::<Vec<_>>()); // is: f64[]
    keep((orders, trades, by_id, seen, queue, sorted, text, names));
}

fn main() {
    cases(black_box(100));
}

// Uses what the standard library keeps for good. With an argument, it leaks 100 bytes in five places.
use std::fmt;
use std::io::BufRead;
use std::sync::mpsc;
use std::thread;

fn leak() {
    if std::env::args().count() > 1 {
        let block = Box::into_raw(Box::new([1u8; 100]));
        unsafe { std::ptr::read_volatile(&block) };
    }
}

struct Leaky;

impl fmt::Display for Leaky {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        leak();
        out.write_str("leaky")
    }
}

impl Drop for Leaky {
    fn drop(&mut self) {
        leak();
    }
}

fn main() {
    leak();
    println!("{}", Leaky);
    let _ = std::io::stdin().lock().lines().count();
    let _ = thread::current().id();
    std::env::set_var("RUST_BACKTRACE", "1");
    let _ = thread::spawn(|| panic!("caught")).join();

    let (sender, receiver) = mpsc::channel();
    let worker = thread::Builder::new().name("worker".into()).spawn(move || {
        leak();
        sender.send(()).unwrap();
    });
    receiver.recv().unwrap();
    worker.unwrap().join().unwrap();
    thread::scope(|scope| {
        scope.spawn(leak).join().unwrap();
    });
    thread::spawn(|| loop {
        thread::park();
    });
}

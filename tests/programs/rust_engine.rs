//! A Rust callback that makes one syscall, and panics in every tenth call.
use std::io::stdin;
use std::panic;

mod synth {
    #[inline(never)]
    pub fn render(call: u32) -> u32 {
        if call % 10 == 3 {
            panic!("bad frame");
        }
        std::os::unix::process::parent_id() + call
    }
}

fn say_and_wait(word: &str) {
    println!("{}", word);
    stdin().read_line(&mut String::new()).unwrap();
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    say_and_wait("ready");
    let level: u32 = (0..100)
        .filter_map(|call| panic::catch_unwind(|| synth::render(call)).ok())
        .sum();
    println!("level={}", level);
    say_and_wait("done");
}

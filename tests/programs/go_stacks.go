// One system call, two frames below main. It speaks the protocol of harness.h.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

const calls = 20

//go:noinline
func leaf() int {
	return syscall.Getppid() + 1
}

//go:noinline
func process() int {
	return leaf() + 1
}

func sayAndWait(word string) {
	fmt.Println(word)
	if count, _ := os.Stdin.Read(make([]byte, 1)); count != 1 {
		os.Exit(0)
	}
}

func main() {
	runtime.LockOSThread()
	for sayAndWait("ready"); ; sayAndWait("done") {
		for i := 0; i < calls; i++ {
			process()
		}
		fmt.Printf("calls=%d\n", calls)
	}
}

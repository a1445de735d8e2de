// A Go callback whose stack grows and moves, and whose goroutine changes threads, in mid-call.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func grow(levels int) int {
	var buffer [128]int
	buffer[levels%len(buffer)] = levels
	if levels == 0 {
		return 0
	}
	return grow(levels-1) + buffer[(levels*7)%len(buffer)]
}

// Its own frame outgrows a new goroutine's stack, so the runtime starts it twice.
//
//go:noinline
func process(call int) int {
	var buffer [2048]int
	buffer[call] = grow(call)
	runtime.Gosched()
	return buffer[call/2]
}

//go:noinline
func gain(sample int) int {
	return sample * 3
}

func sayAndWait(word string) {
	fmt.Println(word)
	fmt.Scanln()
}

func main() {
	var running sync.WaitGroup
	sayAndWait("ready")
	for i := 0; i < 4; i++ {
		running.Add(1)
		go func() {
			defer running.Done()
			for call := 0; call < 25; call++ {
				gain(process(call * 40))
			}
		}()
	}
	running.Wait()
	sayAndWait("done")
}

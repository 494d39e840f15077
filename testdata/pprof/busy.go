// Writes a CPU and a heap profile of itself, in which the costliest functions are inlined.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"strconv"
	"time"
)

var kept [][]byte
var names = map[string]int{}

func allocate(size int) []byte { return make([]byte, size) }

func mix(x int) int {
	for i := 0; i < 500; i++ {
		x = x*31 + x>>7
	}
	return x
}

func work(round int) {
	numbers := make([]int, 1000)
	for i := range numbers {
		numbers[i] = mix(i + round)
		names[strconv.Itoa(numbers[i]%50000)]++
	}
	sort.Ints(numbers)
	kept = append(kept, allocate(40000+round))
}

func main() {
	runtime.MemProfileRate = 4096
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	for round, start := 0, time.Now(); round < 500 || time.Since(start) < time.Second/2; round++ {
		work(round)
	}
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}

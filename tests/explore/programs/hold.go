// Holds 64 blocks of 1 MiB, and writes a heap profile that has every allocation.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

type Cache struct{ blocks [64][]byte }

//go:noinline
func (cache *Cache) fill() {
	for index := range cache.blocks {
		cache.blocks[index] = make([]byte, 1<<20)
	}
}

var kept Cache

func main() {
	runtime.MemProfileRate = 1
	kept.fill()
	runtime.GC()
	if pprof.WriteHeapProfile(os.Stdout) != nil {
		os.Exit(1)
	}
}

package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// Go's own floor for the heap is 4 MiB, at which a run would collect its garbage every few turns.
	goMinHeap = 4 << 20
	minHeap   = 14 << 20
	// minGCPercent is below Go's default of 100. A large heap is mostly long-lived lists of files, so the default would
	// double the memory for little gain.
	minGCPercent = 40
)

// paceCollector lets a small heap grow to about minHeap between collections, and a large one by minGCPercent. It runs
// again after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	size := max(int(live[0].Value.Uint64()), goMinHeap)
	debug.SetGCPercent(max(100*(minHeap-size)/size, minGCPercent))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

package task

import (
	"cmp"
	"strconv"
	"strings"
)

// Resources are the limits on everything that one task runs. Zero means that no limit is set.
type Resources struct {
	MemoryMiB int64 `json:"memory_mib,omitempty"`
	// Processes counts threads too.
	Processes int64   `json:"processes,omitempty"`
	CPUs      float64 `json:"cpus,omitempty"`
	DiskMiB   int64   `json:"disk_mib,omitempty"`
}

// LeastResources are the lowest limits that can be set.
var LeastResources = Resources{MemoryMiB: 64, Processes: 16, CPUs: 0.1, DiskMiB: 1}

// Within returns the stricter of each pair of limits.
func (r Resources) Within(most Resources) Resources {
	return Resources{
		MemoryMiB: stricter(r.MemoryMiB, most.MemoryMiB),
		Processes: stricter(r.Processes, most.Processes),
		CPUs:      stricter(r.CPUs, most.CPUs),
		DiskMiB:   stricter(r.DiskMiB, most.DiskMiB),
	}
}

// stricter returns the lower of two limits, where zero means no limit.
func stricter[T ~int64 | float64](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// String lists the limits that are set.
func (r Resources) String() string {
	var parts []string
	add := func(amount float64, unit string) {
		if amount > 0 {
			parts = append(parts, strconv.FormatFloat(amount, 'f', -1, 64)+unit)
		}
	}
	add(float64(r.MemoryMiB), " MiB of memory")
	add(float64(r.Processes), " processes")
	add(r.CPUs, " CPUs")
	add(float64(r.DiskMiB), " MiB of disk")
	return cmp.Or(strings.Join(parts, ", "), "no limits")
}

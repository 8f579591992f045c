package seccomp

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// These load a field of the kernel's struct seccomp_data. Of the first argument they load the lower half.
var (
	loadNumber       = bpf.LoadAbsolute{Off: 0, Size: 4}
	loadArchitecture = bpf.LoadAbsolute{Off: 4, Size: 4}
	loadArgument     = bpf.LoadAbsolute{Off: 16, Size: 4}
)

var allow = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}

func refuse(errno unix.Errno) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

// x32Bit marks the calls of the x32 ABI, which are those of amd64 under other numbers.
const x32Bit = 0x40000000

// Restrict applies the rules to the calling thread, and to every process that it starts from now on. The thread must
// have CAP_SYS_ADMIN or no_new_privs.
func Restrict() error {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return fmt.Errorf("there are rules for amd64 and arm64, but not for %s", runtime.GOARCH)
	}
	_, err := install(restrictions(), 0)
	return err
}

func restrictions() []bpf.Instruction {
	return forEachArchitecture(func(architecture int) []bpf.Instruction {
		program := []bpf.Instruction{bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: x32Bit, SkipFalse: 1}, refuse(unix.ENOSYS)}
		for _, r := range rules {
			program = append(program, onCall(r.numbers[architecture], r.verdict()...)...)
		}
		return program
	})
}

// verdict returns the instructions that decide on a call of the rule's.
func (r rule) verdict() []bpf.Instruction {
	if r.flag == 0 && r.except == nil {
		return []bpf.Instruction{refuse(r.errno)}
	}
	program := []bpf.Instruction{loadArgument}
	if r.flag != 0 {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: r.flag, SkipTrue: 1}, allow)
	}
	for _, value := range r.except {
		program = append(program, ifEqual(value, allow)...)
	}
	return append(program, refuse(r.errno))
}

// forEachArchitecture builds a filter from one part for each architecture. A part starts with the call's number
// loaded, and a call that reaches its end is allowed.
func forEachArchitecture(part func(architecture int) []bpf.Instruction) []bpf.Instruction {
	program := []bpf.Instruction{loadArchitecture}
	for i, architecture := range architectures {
		body := slices.Concat([]bpf.Instruction{loadNumber}, part(i), []bpf.Instruction{allow})
		program = append(program, ifEqual(architecture, body...)...)
	}
	return append(program, refuse(unix.ENOSYS))
}

func onCall(number int32, body ...bpf.Instruction) []bpf.Instruction {
	if number == none {
		return nil
	}
	return ifEqual(uint32(number), body...)
}

// ifEqual skips the body unless the loaded value is the given one. Only an unconditional jump can skip a long body.
func ifEqual(value uint32, body ...bpf.Instruction) []bpf.Instruction {
	test := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: 1}
	return append([]bpf.Instruction{test, bpf.Jump{Skip: uint32(len(body))}}, body...)
}

// install adds a filter to the calling thread. It returns the listener's descriptor, if the flags ask for one.
func install(program []bpf.Instruction, flags uintptr) (int, error) {
	assembled, err := bpf.Assemble(program)
	if err != nil {
		return 0, err
	}
	filter := make([]unix.SockFilter, len(assembled))
	for i, raw := range assembled {
		filter[i] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}
	header := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(header)))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

package seccomp

import (
	"runtime"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Profile returns the rules in the form that runc applies, before it starts a container's first process.
func Profile() *specs.LinuxSeccomp {
	profile := &specs.LinuxSeccomp{
		DefaultAction: specs.ActAllow,
		Architectures: []specs.Arch{specs.ArchX86_64, specs.ArchX86, specs.ArchX32},
	}
	if runtime.GOARCH == "arm64" {
		profile.Architectures = []specs.Arch{specs.ArchAARCH64, specs.ArchARM}
	}
	for _, r := range rules {
		if r.name == "socketcall" {
			continue // libseccomp derives this rule from those for socket and socketpair.
		}
		for _, condition := range r.conditions() {
			profile.Syscalls = append(profile.Syscalls, specs.LinuxSyscall{
				Names: []string{r.name}, Action: specs.ActErrno, ErrnoRet: new(uint(r.errno)), Args: condition,
			})
		}
	}
	return profile
}

// conditions lists the cases that the rule refuses. A profile can compare an argument only once in each.
func (r rule) conditions() [][]specs.LinuxSeccompArg {
	if r.flag != 0 {
		return [][]specs.LinuxSeccompArg{{{Op: specs.OpMaskedEqual, Value: uint64(r.flag), ValueTwo: uint64(r.flag)}}}
	}
	if r.except == nil {
		return [][]specs.LinuxSeccompArg{nil}
	}
	highest := slices.Max(r.except)
	cases := [][]specs.LinuxSeccompArg{{{Op: specs.OpGreaterThan, Value: uint64(highest)}}}
	for value := range highest {
		if !slices.Contains(r.except, value) {
			cases = append(cases, []specs.LinuxSeccompArg{{Op: specs.OpEqualTo, Value: uint64(value)}})
		}
	}
	return cases
}

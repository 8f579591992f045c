package seccomp

import "golang.org/x/sys/unix"

// architectures are those that Handoff is built for, each followed by the 32-bit one whose programs it can run.
var architectures = [...]uint32{
	unix.AUDIT_ARCH_X86_64, unix.AUDIT_ARCH_I386, unix.AUDIT_ARCH_AARCH64, unix.AUDIT_ARCH_ARM,
}

// numbers has a system call's number on each of the architectures.
type numbers [len(architectures)]int32

// none is the number of a call that an architecture lacks.
const none = -1

// rule refuses a system call: always, or only for some values of its first argument.
type rule struct {
	name    string
	numbers numbers
	errno   unix.Errno
	// flag limits the rule to an argument with this bit set.
	flag uint32
	// except limits the rule to an argument that is none of these.
	except []uint32
}

// socketFamilies are confined by a network namespace. AF_VSOCK, for one, is not: it reaches a virtual machine's host.
var socketFamilies = []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}

// socketcallOthers are the operations of socketcall besides socket, which is 1, and socketpair, which is 8.
var socketcallOthers = []uint32{2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20}

// rules leave out the calls that only the host's root may make, such as loading a module. The kernel refuses those.
var rules = []rule{
	// Mounts stay as the worker made them.
	{name: "mount", numbers: numbers{165, 21, 40, 21}, errno: unix.EPERM},
	{name: "umount", numbers: numbers{none, 22, none, none}, errno: unix.EPERM},
	{name: "umount2", numbers: numbers{166, 52, 39, 52}, errno: unix.EPERM},
	{name: "pivot_root", numbers: numbers{155, 217, 41, 218}, errno: unix.EPERM},
	{name: "open_tree", numbers: numbers{428, 428, 428, 428}, errno: unix.EPERM},
	{name: "move_mount", numbers: numbers{429, 429, 429, 429}, errno: unix.EPERM},
	{name: "fsopen", numbers: numbers{430, 430, 430, 430}, errno: unix.EPERM},
	{name: "fsconfig", numbers: numbers{431, 431, 431, 431}, errno: unix.EPERM},
	{name: "fsmount", numbers: numbers{432, 432, 432, 432}, errno: unix.EPERM},
	{name: "fspick", numbers: numbers{433, 433, 433, 433}, errno: unix.EPERM},
	{name: "mount_setattr", numbers: numbers{442, 442, 442, 442}, errno: unix.EPERM},
	{name: "open_tree_attr", numbers: numbers{467, 467, 467, 467}, errno: unix.EPERM},
	{name: "open_by_handle_at", numbers: numbers{304, 342, 265, 371}, errno: unix.EPERM},

	// A new user namespace would give its maker every capability.
	{name: "clone", numbers: numbers{56, 120, 220, 120}, errno: unix.EPERM, flag: unix.CLONE_NEWUSER},
	{name: "unshare", numbers: numbers{272, 310, 97, 337}, errno: unix.EPERM, flag: unix.CLONE_NEWUSER},
	{name: "setns", numbers: numbers{308, 346, 268, 375}, errno: unix.EPERM},
	// A filter cannot read the flags of clone3. Programs fall back to clone.
	{name: "clone3", numbers: numbers{435, 435, 435, 435}, errno: unix.ENOSYS},

	{name: "socket", numbers: numbers{41, 359, 198, 281}, errno: unix.EAFNOSUPPORT, except: socketFamilies},
	{name: "socketpair", numbers: numbers{53, 360, 199, 288}, errno: unix.EAFNOSUPPORT, except: socketFamilies},
	// Nor can it read the family that socketcall is given.
	{name: "socketcall", numbers: numbers{none, 102, none, none}, errno: unix.ENOSYS, except: socketcallOthers},

	// These are shared with the host, or are common ways to attack the kernel. A kernel can be built without them, so
	// programs know what to do with ENOSYS.
	{name: "add_key", numbers: numbers{248, 286, 217, 309}, errno: unix.ENOSYS},
	{name: "request_key", numbers: numbers{249, 287, 218, 310}, errno: unix.ENOSYS},
	{name: "keyctl", numbers: numbers{250, 288, 219, 311}, errno: unix.ENOSYS},
	{name: "bpf", numbers: numbers{321, 357, 280, 386}, errno: unix.ENOSYS},
	{name: "io_uring_setup", numbers: numbers{425, 425, 425, 425}, errno: unix.ENOSYS},
	{name: "io_uring_enter", numbers: numbers{426, 426, 426, 426}, errno: unix.ENOSYS},
	{name: "io_uring_register", numbers: numbers{427, 427, 427, 427}, errno: unix.ENOSYS},
	{name: "modify_ldt", numbers: numbers{154, 123, none, none}, errno: unix.ENOSYS},
	{name: "perf_event_open", numbers: numbers{298, 336, 241, 364}, errno: unix.ENOSYS},
	{name: "quotactl", numbers: numbers{179, 131, 60, 131}, errno: unix.ENOSYS},
	{name: "quotactl_fd", numbers: numbers{443, 443, 443, 443}, errno: unix.ENOSYS},
	{name: "syslog", numbers: numbers{103, 103, 116, 103}, errno: unix.ENOSYS},
	{name: "userfaultfd", numbers: numbers{323, 374, 282, 388}, errno: unix.ENOSYS},
}

// The calls that a Listener hears of.
var (
	rename    = numbers{82, 38, none, 38}
	renameat  = numbers{264, 302, 38, 329}
	renameat2 = numbers{316, 353, 276, 382}
)

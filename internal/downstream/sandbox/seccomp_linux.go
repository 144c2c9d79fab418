package sandbox

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// systemCalls says what the seccomp filter allows. Each kind is allowed only where something else confines it.
type systemCalls struct {
	unixSockets bool // Landlock keeps the process from the sockets outside its sandbox
	internet    bool // the process has a network namespace of its own, or may reach any host
	sharedIPC   bool // the process has an IPC namespace of its own
}

// The offsets in the kernel's struct seccomp_data. An argument is read by its lower half, which is all that these
// calls use, and which comes first on both processors.
const (
	offsetNumber       = 0
	offsetArchitecture = 4
	offsetArguments    = 16
)

const (
	x32Bit         = 0x40000000 // marks the numbers of a second set of calls on x86-64
	socketTypeMask = 0xf
)

type instructions = []bpf.Instruction

var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// enforce applies the filter to every thread.
func (s systemCalls) enforce() error {
	architecture, known := architectures[runtime.GOARCH]
	if !known {
		return errors.New("patchbay has rules only for amd64 and arm64")
	}
	raw, err := bpf.Assemble(s.filter(architecture))
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, older kernels slow a filtered process down for the sake of its own secrets.
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
		unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}

func (s systemCalls) filter(architecture uint32) instructions {
	// The calls of another architecture have other numbers, and would pass every rule below.
	program := instructions{
		bpf.LoadAbsolute{Off: offsetArchitecture, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: architecture, SkipTrue: 1},
		fail(unix.ENOSYS),
		bpf.LoadAbsolute{Off: offsetNumber, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: x32Bit, SkipFalse: 1},
		fail(unix.ENOSYS),
	}
	// A filter cannot see what these do. Programs fall back to other calls.
	program = append(program, each(fail(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_CLONE3)...)
	// The kernel's keyrings hold the user's secrets, and the others can watch processes.
	program = append(program, each(fail(unix.EPERM),
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN)...)
	if !s.sharedIPC {
		program = append(program, each(fail(unix.EPERM), ipcCalls...)...)
	}
	// A new user namespace would give its powers back.
	noUserNamespace := instructions{
		argument(0), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.CLONE_NEWUSER, SkipFalse: 1},
		fail(unix.EPERM), allow(),
	}
	return slices.Concat(program,
		when(unix.SYS_CLONE, noUserNamespace...), when(unix.SYS_UNSHARE, noUserNamespace...),
		when(unix.SYS_SOCKET, s.socket()...), when(unix.SYS_SOCKETPAIR, s.socketPair()...),
		instructions{allow()})
}

// socket allows only the families that something else keeps in bounds.
func (s systemCalls) socket() instructions {
	program := instructions{argument(0)}
	if s.unixSockets {
		program = append(program, when(unix.AF_UNIX, allow())...)
	}
	if s.internet {
		// Routing is how a program lists its interfaces.
		routing := slices.Concat(
			instructions{argument(2)}, when(unix.NETLINK_ROUTE, allow()), instructions{fail(unix.EACCES)})
		program = slices.Concat(program, each(allow(), unix.AF_INET, unix.AF_INET6), when(unix.AF_NETLINK, routing...))
	}
	return append(program, fail(unix.EACCES))
}

// socketPair refuses datagram sockets unless Landlock confines them, since one can send to any address.
func (s systemCalls) socketPair() instructions {
	connected := instructions{allow()}
	if !s.unixSockets {
		connected = slices.Concat(
			instructions{argument(1), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: socketTypeMask}},
			each(allow(), unix.SOCK_STREAM, unix.SOCK_SEQPACKET), instructions{fail(unix.EACCES)})
	}
	return slices.Concat(instructions{argument(0)}, when(unix.AF_UNIX, connected...), instructions{fail(unix.EACCES)})
}

// when runs then, which must end in a verdict, if the value that was loaded last is the given one.
func when(value uint32, then ...bpf.Instruction) instructions {
	return append(instructions{bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: uint8(len(then))}}, then...)
}

func each(verdict bpf.Instruction, values ...uint32) (program instructions) {
	for _, value := range values {
		program = append(program, when(value, verdict)...)
	}
	return program
}

func argument(index uint32) bpf.Instruction {
	return bpf.LoadAbsolute{Off: offsetArguments + 8*index, Size: 4}
}

func allow() bpf.Instruction { return bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW} }

func fail(errno unix.Errno) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

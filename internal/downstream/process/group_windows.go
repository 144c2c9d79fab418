package process

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// A group is a job object. Windows kills its processes when its only handle is
// closed, whether by patchbay or by patchbay's death.
type group struct {
	job    windows.Handle
	closed sync.Once
}

// Enclose makes every process that this one starts from now on end with it, from the moment of its creation.
// os/exec cannot create a process inside a given job, but a child is born into the job of its parent.
// It is for patchbay's own program, since one that embeds patchbay may have children that are meant to outlive it.
func Enclose() { encloseOnce() }

var encloseOnce = sync.OnceFunc(func() {
	// The job's handle stays open until the process ends. Without the job, each child still gets its own.
	if g, err := newGroup(); err == nil {
		_ = windows.AssignProcessToJobObject(g.job, windows.CurrentProcess())
	}
})

func passVerbatim(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: syscall.EscapeArg(cmd.Path) + " " + strings.Join(cmd.Args[1:], " ")}
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	// Suspended, the child can start nothing before it is in the job. Until then, only Enclose guards it.
	cmd.SysProcAttr.CreationFlags = windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP |
		windows.CREATE_NO_WINDOW
	if isBatch(cmd.Path) {
		if err := throughInterpreter(cmd); err != nil {
			return nil, err
		}
	}
	g, err := newGroup()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		g.end()
		return nil, err
	}
	if err := g.assignAndResume(cmd.Process); err != nil {
		g.end()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	return g, nil
}

// throughInterpreter has cmd.exe run a batch file. Windows would do that
// unasked, but with arguments quoted by rules that cmd.exe does not follow.
func throughInterpreter(cmd *exec.Cmd) error {
	line, err := batchCommandLine(cmd.Path, cmd.Args[1:])
	if err != nil {
		return err
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	cmd.Path, cmd.SysProcAttr.CmdLine = filepath.Join(system, "cmd.exe"), line
	return nil
}

func newGroup() (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		g.end()
		return nil, err
	}
	return g, nil
}

// assignAndResume puts a suspended process into the job and lets it run.
func (g *group) assignAndResume(p *os.Process) error {
	var err error
	handleErr := p.WithHandle(func(handle uintptr) {
		if err = windows.AssignProcessToJobObject(g.job, windows.Handle(handle)); err != nil {
			return
		}
		if status, _, _ := ntResumeProcess.Call(handle); status != 0 {
			err = windows.NTStatus(status)
		}
	})
	return cmp.Or(handleErr, err)
}

// terminate does nothing: Windows has no signal for it, so the child gets
// longer to notice the end of its stdin.
func (g *group) terminate() {}

func (g *group) kill() { g.end() }

// end kills what is in the job, and releases it.
func (g *group) end() {
	g.closed.Do(func() {
		_ = windows.TerminateJobObject(g.job, 1) // closing alone would report status 0
		_ = windows.CloseHandle(g.job)
	})
}

func fatalSignal(*os.ProcessState) string { return "" }

// loginPath has nothing to add: on Windows, desktop programs and terminals get
// the same PATH.
func loginPath(context.Context, []string) (string, error) { return "", nil }

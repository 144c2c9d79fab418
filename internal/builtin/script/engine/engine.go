// Package engine runs one script in QuickJS, in a process that exists for nothing else.
//
// That process is this same program under another name. It reads a Job from stdin, and then takes turns with its
// parent: it runs the script as far as it can, writes reports that end with Wait, and reads one Answer.
// Each of these is one line of JSON.
package engine

import (
	"bufio"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"modernc.org/quickjs"

	"patchbay/internal/downstream/sandbox"
	"patchbay/internal/wire"
)

// ProcessName is the argv[0] under which the program is the engine.
const ProcessName = "patchbay-script"

//go:embed prelude.js
var prelude string

// The engine takes over here and not in main, so that it also works in a program that embeds patchbay.
func init() {
	if len(os.Args) == 1 && os.Args[0] == ProcessName {
		if err := serve(os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func serve(stdin io.Reader, stdout io.Writer) error {
	runtime.GOMAXPROCS(1) // a script gets one core, and the stacks of idle threads would count as its memory
	in, out := bufio.NewReaderSize(stdin, 64<<10), bufio.NewWriter(stdout)
	line, err := in.ReadBytes('\n')
	if err != nil {
		return err
	}
	job, err := parseJob(line)
	if err != nil {
		return err
	}
	// The engine counts what scripts and built-ins allocate. The system's limit covers the rest: the allocator's
	// waste, the stack, and the copies of what passes in and out.
	if err := limitMemory(2*uint64(job.Memory) + runtimeMemory); err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	if err := sandbox.Seal(); err != nil {
		return fmt.Errorf("confining the process: %w", err)
	}
	err = run(job, in, out)
	// The prelude reports whatever the script throws. What escapes is a syntax error, or a want of memory.
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		_, err = fmt.Fprintf(out, "%s\n", reportOf(thrown))
	}
	return cmp.Or(err, out.Flush())
}

// runtimeMemory is the room for Go's own heap and threads, and for the deepest stack that the engine allows.
const runtimeMemory = 128 << 20

// run returns when the parent has no more answers, or the engine fails.
// It frees nothing, since the process ends with the script.
func run(job Job, in *bufio.Reader, out *bufio.Writer) error {
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	err = vm.RegisterHostFunc("report", func(args []any) (any, error) {
		line, _ := args[0].(string)
		_, _ = out.WriteString(line) // the writer keeps its error for Flush
		_ = out.WriteByte('\n')
		if urgent, _ := args[1].(bool); urgent {
			return nil, out.Flush()
		}
		return nil, nil
	})
	if err != nil {
		return err
	}
	// Through eval, the prelude's frames get another file name than the script's.
	turn, err := vm.CallValue("eval", prelude)
	if err != nil {
		return err
	}
	vm.SetMemoryLimit(uintptr(job.Memory))
	// The code begins on the first line, so that errors have the lines that its author wrote.
	body, err := vm.EvalValue("(async function () {"+job.Code+"\n})", quickjs.EvalGlobal)
	if err != nil {
		return err
	}
	_, err = turn.Call(quickjs.UndefinedValue, body)
	for err == nil {
		if err := finishTurn(vm, out); err != nil {
			return err
		}
		answer, readErr := in.ReadString('\n')
		if readErr != nil {
			return nil
		}
		_, err = turn.Call(quickjs.UndefinedValue, answer, hasLongNumber(answer))
	}
	return err
}

// finishTurn runs the script until nothing but an answer can take it further, and says so.
func finishTurn(vm *quickjs.VM, out *bufio.Writer) error {
	for {
		// It gives up after a million jobs, with an error that is not the script's. The timeout is the limit here.
		ran, err := vm.ExecutePendingJobs()
		if _, thrown := errors.AsType[*quickjs.Error](err); thrown || err != nil && ran == 0 {
			return err
		}
		if ran == 0 {
			_, _ = out.WriteString(`{"kind":"` + string(Wait) + "\"}\n") // the writer keeps its error for Flush
			return out.Flush()
		}
	}
}

// hasLongNumber reports whether text may hold an integer that a double cannot. Other JSON is parsed the quick way.
func hasLongNumber(text string) bool {
	const longestSafe = 15
	digits := 0
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			digits = 0
			continue
		}
		digits++
		if digits > longestSafe {
			return true
		}
	}
	return false
}

func reportOf(thrown *quickjs.Error) wire.Value {
	return wire.Object{
		wire.Field("kind", wire.String(string(Throw))),
		wire.Field("text", wire.String(thrown.Error())),
		wire.Field("line", wire.Int(int64(thrown.LineNumber))),
	}.Value()
}

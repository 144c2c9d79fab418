//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"patchbay/internal/mcptest"
)

// serverCommand makes the test binary a fastServer. The servers of mcptest keep
// every message and are steered over a socket, which would cost more than patchbay does.
const serverCommand = "fast-server"

// keyVariable holds the key that a fastServer was started with.
const keyVariable = "FAST_SERVER_KEY"

func init() {
	if len(os.Args) < 2 || os.Args[1] != serverCommand {
		return
	}
	// Init is tied to the main thread, which would make each wake-up dearer.
	go func() {
		if err := runServer(os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}()
	select {}
}

// A fastServer's tools all answer with the number that they are given, and then with filler.
type fastServer struct {
	modern bool
	tools  mcptest.JSON
	record *os.File // gets the number of each call, and the server's key, before the call is answered
}

func runServer(args []string) error {
	flags := flag.NewFlagSet(serverCommand, flag.ExitOnError)
	modern := flags.Bool("modern", false, "speak the modern era")
	count := flags.Int("tools", 1, "how many tools to list")
	record := flags.String("record", "", "the file to note calls in")
	address := flags.String("http", "", "serve at this address in place of stdio")
	err := flags.Parse(args)
	if err != nil {
		return err
	}
	var tools []any
	for i := range *count {
		tools = append(tools, typicalTool(i))
	}
	s := &fastServer{modern: *modern, tools: mcptest.Encode(tools)}
	if *record != "" {
		if s.record, err = os.OpenFile(*record, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	if *address != "" {
		return http.ListenAndServe(*address, s)
	}
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriterSize(os.Stdout, 64<<10)
	for in.Scan() {
		s.answer(out, in.Bytes())
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return in.Err()
}

func (s *fastServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if frame, err := io.ReadAll(r.Body); err == nil {
		w.Header().Set("Content-Type", "application/json")
		s.answer(w, frame)
	}
}

func (s *fastServer) answer(w io.Writer, frame []byte) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments struct{ Number, Size int } }
	}
	if err := json.Unmarshal(frame, &request); err != nil {
		log.Fatalf("%v in %s", err, frame)
	}
	if request.ID == nil {
		return
	}
	result := `"result":{`
	if s.modern {
		result += `"resultType":"complete",`
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,`, request.ID)
	switch arguments := request.Params.Arguments; {
	case request.Method == "tools/call":
		if s.record != nil {
			s.note(arguments.Number)
		}
		fmt.Fprintf(w, `%s"content":[{"type":"text","text":"%d `, result, arguments.Number)
		for left := arguments.Size; left > 0; left -= len(filler) {
			_, _ = w.Write(filler[:min(left, len(filler))])
		}
		fmt.Fprint(w, `"}]}`)
	case request.Method == "tools/list":
		fmt.Fprintf(w, `%s"tools":%s}`, result, s.tools)
	case request.Method == "server/discover" && s.modern:
		fmt.Fprintf(w, `%s"supportedVersions":[%q],"capabilities":{"tools":{}}}`, result, mcptest.Modern)
	case request.Method == "initialize" && !s.modern:
		fmt.Fprintf(w, `%s"protocolVersion":%q,"capabilities":{"tools":{}},"serverInfo":{"name":"fast","version":"1"}}`,
			result, mcptest.Legacy)
	default:
		fmt.Fprint(w, `"error":{"code":-32601,"message":"no such method"}`)
	}
	fmt.Fprintln(w, "}")
}

// note records a call. It lingers over a few, so that kills also come between a run and its answer.
func (s *fastServer) note(number int) {
	if _, err := fmt.Fprintln(s.record, number, os.Getenv(keyVariable)); err != nil {
		log.Fatal(err)
	}
	if number%31 == 0 {
		time.Sleep(5 * time.Millisecond)
	}
}

// filler is the inside of a JSON string, with as many escapes as source code has.
// Its lines are 64 bytes long, so no size that is measured cuts an escape in two.
var filler = bytes.Repeat([]byte(`\tlog.Printf(\"found %d records\", len(page)) // newest first.\n`), 4096)

// fastEntry returns the entry of a fastServer in a config.
func fastEntry(flags ...string) mcptest.Object {
	return mcptest.Object{"command": testBinary(), "args": append([]string{serverCommand}, flags...)}
}

func testBinary() string {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return path
}

// toolOf returns the name under which patchbay lists a tool of a fastServer.
func toolOf(server string, i int) string {
	return fmt.Sprintf("%s__search_records_%d", server, i)
}

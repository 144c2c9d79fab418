package control

import (
	"os"
	"time"

	"patchbay/internal/observe/status"
	"patchbay/internal/version"
)

// Row is one instance of a server, as status --json prints it.
type Row struct {
	Name           string           `json:"name"`
	State          status.State     `json:"state"`
	PID            int              `json:"pid"`
	Tools          int              `json:"tools"`
	Restarts       int              `json:"restarts"`
	LastError      string           `json:"lastError"`
	ProxyPID       int              `json:"proxyPid"`
	Version        string           `json:"version"` // of the patchbay that runs it
	Since          time.Time        `json:"since,omitzero"`
	Era            string           `json:"era,omitempty"`
	Scope          string           `json:"scope"`
	Directory      string           `json:"directory,omitempty"`
	Identity       string           `json:"identity,omitempty"` // of an instance of user scope
	Advice         string           `json:"advice,omitempty"`
	PinNote        string           `json:"pinNote,omitempty"`
	Confined       bool             `json:"confined,omitempty"`
	RefusedHosts   []string         `json:"refusedHosts,omitempty"`
	SandboxNote    string           `json:"sandboxNote,omitempty"`
	Waiting        []status.Waiting `json:"waiting,omitempty"`
	ScopeReason    string           `json:"scopeReason,omitempty"`
	ConfigError    string           `json:"configError,omitempty"`
	AuditLost      int              `json:"auditLost,omitempty"`
	HistoryProblem string           `json:"historyProblem,omitempty"`
	Uptime         float64          `json:"uptimeSeconds"`
	// These three cover all instances of the server in one patchbay.
	Calls   int     `json:"calls"`
	Errors  int     `json:"errors"`
	Latency float64 `json:"medianLatencySeconds"`
}

// Rows returns the status of a target.
func Rows(target Target) []Row {
	servers, _ := target.Servers()
	rows := make([]Row, len(servers))
	waiting := map[string][]status.Waiting{}
	for _, w := range target.Waiting() {
		waiting[w.Server] = append(waiting[w.Server], w)
	}
	historyProblem := target.History().Problem()
	for i, s := range servers {
		usage := target.Usage(s.Name)
		rows[i] = Row{
			Name:           s.Name,
			State:          s.State,
			PID:            s.PID,
			Tools:          len(s.Tools()),
			Restarts:       s.Restarts,
			LastError:      s.LastError,
			ProxyPID:       os.Getpid(),
			Version:        version.String(),
			Since:          s.Since,
			Era:            s.Era,
			Scope:          string(s.Settings.Scope),
			Directory:      s.Directory,
			Identity:       s.User(),
			Advice:         s.Advice(),
			PinNote:        s.PinNote(),
			Confined:       s.Confined(),
			RefusedHosts:   s.RefusedHosts(),
			SandboxNote:    s.SandboxNote(),
			Waiting:        waiting[s.Name],
			ScopeReason:    s.Settings.ScopeReason,
			ConfigError:    target.ConfigError(),
			AuditLost:      target.AuditLost(),
			HistoryProblem: historyProblem,
			Uptime:         s.Uptime().Seconds(),
			Calls:          usage.Calls,
			Errors:         usage.Errors,
			Latency:        usage.Median.Seconds(),
		}
		delete(waiting, s.Name) // they are shown with the server's first row
	}
	return rows
}

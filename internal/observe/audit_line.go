package observe

import (
	"os"
	"time"

	"patchbay/internal/call"
)

// A line is an event as docs/observability.md describes it.
type line struct {
	Time          string         `json:"time"`
	Event         call.EventKind `json:"event"`
	ProxyPID      int            `json:"proxyPid"`
	Client        *string        `json:"client,omitempty"`
	Identity      string         `json:"identity,omitempty"`
	Profile       string         `json:"profile,omitempty"`
	Directory     string         `json:"directory,omitempty"`
	Method        string         `json:"method,omitempty"`
	Server        *string        `json:"server,omitempty"`
	Tool          *string        `json:"tool,omitempty"`
	Prompt        string         `json:"prompt,omitempty"`
	Resource      string         `json:"resource,omitempty"`
	Requested     string         `json:"requested,omitempty"`
	From          string         `json:"from,omitempty"`
	State         string         `json:"state,omitempty"`
	PID           int            `json:"pid,omitempty"`
	Attempt       string         `json:"attempt,omitempty"`
	Outcome       call.Outcome   `json:"outcome,omitempty"`
	Code          int            `json:"code,omitempty"`
	Cause         string         `json:"cause,omitempty"`
	DurationMS    float64        `json:"durationMs,omitempty"`
	RequestBytes  int            `json:"requestBytes,omitempty"`
	ResponseBytes int            `json:"responseBytes,omitempty"`
}

var proxyPID = os.Getpid()

func (a *audit) lineOf(e *call.Event) *line {
	hide := a.redactor.HideKnown
	l := &line{
		Time: e.Time.UTC().Format("2006-01-02T15:04:05.000000Z"), Event: e.Kind, ProxyPID: proxyPID,
		Identity: e.Identity, Profile: e.Profile, Directory: e.Directory,
		Method: e.Method, Requested: hide(e.Requested),
		From: e.From, State: e.State, PID: e.PID, Attempt: e.Attempt,
		Outcome: e.Outcome, Code: e.Code, Cause: hide(e.Cause),
		DurationMS: float64(e.Duration) / float64(time.Millisecond), RequestBytes: e.BytesIn, ResponseBytes: e.BytesOut,
	}
	if e.Kind != call.EventReload {
		l.Server = &e.Server
	}
	if e.Method != "" {
		l.Client = new(hide(e.Client))
	}
	switch {
	case e.Method == call.ToolsCall || e.Kind == call.EventApproval:
		l.Tool = new(hide(e.Name))
	case e.Method == call.PromptsGet:
		l.Prompt = hide(e.Name)
	case e.Method == call.ResourcesRead:
		l.Resource = a.redactor.Hide(e.Name)
	}
	return l
}

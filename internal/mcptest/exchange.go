package mcptest

import (
	"context"
	"net/http"
)

// exchange lets any goroutine write to an HTTP response, by passing the work to
// the goroutine that owns it.
type exchange struct {
	ctx       context.Context
	steps     chan func(http.ResponseWriter) (last bool)
	streaming bool
}

func newExchange(r *http.Request) *exchange {
	return &exchange{ctx: r.Context(), steps: make(chan func(http.ResponseWriter) bool)}
}

func (e *exchange) run(w http.ResponseWriter) {
	for {
		select {
		case step := <-e.steps:
			if step(w) {
				return
			}
		case <-e.ctx.Done():
			return
		}
	}
}

func (e *exchange) do(step func(http.ResponseWriter) bool) {
	select {
	case e.steps <- step:
	case <-e.ctx.Done():
	}
}

func (e *exchange) send(frame JSON) {
	e.do(func(w http.ResponseWriter) bool {
		e.streaming = true
		writeEvent(w, frame)
		return false
	})
}

func (e *exchange) finish(write func(http.ResponseWriter)) {
	e.do(func(w http.ResponseWriter) bool {
		write(w)
		return true
	})
}

// answer uses plain JSON unless something was streamed before it.
func (e *exchange) answer(response JSON) {
	e.finish(func(w http.ResponseWriter) {
		if e.streaming {
			writeEvent(w, response)
			return
		}
		writeJSON(w, http.StatusOK, response)
	})
}

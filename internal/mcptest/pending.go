package mcptest

import "context"

// Pending is a request that a Client has sent.
type Pending struct {
	ID JSON

	client *Client
	method string
	params Object
	hangUp context.CancelFunc // on HTTP
}

// Wait returns the response once it has come.
func (p *Pending) Wait() Message {
	p.client.t.Helper()
	return p.client.AwaitReply(p.ID)
}

// Answered reports whether a response has come.
func (p *Pending) Answered() bool {
	return len(p.client.Messages.Filter(isResponseTo(p.ID))) > 0
}

// Cancel cancels the request as the client's era and transport do.
func (p *Pending) Cancel() {
	p.client.t.Helper()
	if p.hangUp != nil && p.client.era == Modern {
		p.hangUp()
		return
	}
	p.client.Notify("notifications/cancelled", Object{"requestId": p.ID})
}

// Question waits for the next question: a request from the server in the legacy
// era, and an input_required result with one question in the modern. Answer
// sends a result for it, after which p stands for the call that goes on.
func (p *Pending) Question() (question Message, answer func(result Object)) {
	c := p.client
	c.t.Helper()
	if c.era != Modern {
		c.answered++
		question = c.Messages.Await(c.t, "a question", c.answered, Message.isRequest)
		return question, func(result Object) { c.Send(frame(Object{"id": question.ID, "result": result})) }
	}
	reply := p.Wait()
	questions := reply.Result.Get("inputRequests").Members()
	if len(questions) != 1 || reply.Result.Get("resultType").Text() != "input_required" {
		c.t.Fatalf("want one question, got %s", reply.Raw)
	}
	var key string
	for key = range questions {
		question = parse(questions[key])
	}
	return question, func(result Object) {
		repeat := p.params.With(Object{"inputResponses": Object{key: result}})
		delete(repeat, "requestState")
		if state := reply.Result.Get("requestState"); state != "" {
			repeat["requestState"] = state
		}
		*p = *c.Start(p.method, repeat)
	}
}

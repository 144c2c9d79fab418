package published

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits keep an entry small enough for a person to read what they agree to.
const (
	maxMethods  = 100
	maxInputs   = 500
	maxTextSize = 64 << 10
)

// A Request is what the user wants of a conversion. Its texts are the user's own, and are trusted.
type Request struct {
	Name string // of the server in the config
	Use  string // the number or kind of a Method; "" for the first that converts
	Pin  string // a version, tag or digest in place of the package's

	Env, Headers       []Setting
	LauncherArgs, Args []string

	// Ask gets a required value. If Ask is nil or returns nil, the default or a variable stands in.
	Ask func(Question) (Value, error)
}

// A Method is one way to run a server: one of its packages or remotes.
type Method struct {
	Number       int
	Kind, Target string

	packaged *packaged
	remote   *remote
}

// String returns a line for a list of methods, fit for a terminal.
func (m Method) String() string {
	return fmt.Sprintf("%d: %s %s", m.Number, excerpt(m.Kind), excerpt(m.Target))
}

func (m Method) matches(use string) bool {
	return use == "" || use == strconv.Itoa(m.Number) || use == m.Kind || use == "remote" && m.remote != nil
}

// Methods returns the packages and then the remotes. Those with SSE come last, since the protocol has replaced it.
func (e *Entry) Methods() []Method {
	var methods, sse []Method
	for _, p := range e.packages {
		methods = append(methods, Method{Kind: p.kind(), Target: p.identifier(), packaged: &p})
	}
	for _, r := range e.remotes {
		method := Method{Kind: r.kind(), Target: r.URL, remote: &r}
		if method.Kind == "sse" {
			sse = append(sse, method)
		} else {
			methods = append(methods, method)
		}
	}
	methods = append(methods, sse...)
	for i := range methods {
		methods[i].Number = i + 1
	}
	return methods
}

// Kinds returns the kinds of the entry's packages, and "remote" if it has any of those.
func (e *Entry) Kinds() (kinds []string) {
	for _, p := range e.packages {
		kinds = append(kinds, p.kind())
	}
	if len(e.remotes) > 0 {
		kinds = append(kinds, "remote")
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Choose returns the first method that the request allows and that converts. It asks nothing.
func (e *Entry) Choose(request Request) (Method, error) {
	name, methods := excerpt(cmp.Or(e.Name, "entry")), e.Methods()
	switch {
	case e.deleted():
		return Method{}, fmt.Errorf("%s was deleted from its registry", name)
	case len(methods) == 0:
		return Method{}, fmt.Errorf("%s has nothing to launch: it lists no package and no remote", name)
	case len(methods) > maxMethods:
		return Method{}, fmt.Errorf("%s lists more than %d packages and remotes", name, maxMethods)
	}

	request.Ask = nil
	use := strings.ToLower(request.Use)
	var reasons strings.Builder
	for _, method := range methods {
		err := errors.New("not the one that --use names")
		if method.matches(use) {
			_, err = e.Convert(method, request)
		}
		if err == nil {
			return method, nil
		}
		fmt.Fprintf(&reasons, "\n  %s: %v", method, err)
	}
	return Method{}, fmt.Errorf("%s has nothing that patchbay can launch:%s", name, &reasons)
}

// Convert returns the plan for one of the entry's methods. It starts and contacts nothing.
func (e *Entry) Convert(method Method, request Request) (*Plan, error) {
	c := &converter{request: request, answers: map[variableKey]Value{}, uses: map[string]int{}}
	if method.remote != nil {
		c.convertRemote(*method.remote)
	} else {
		c.convertPackage(*method.packaged, e.Version)
	}
	if c.err != nil {
		return nil, c.err
	}
	return &c.plan, nil
}

// A converter builds one plan. It keeps its first error, and asks nothing after that.
type converter struct {
	request  Request
	plan     Plan
	answers  map[variableKey]Value // so that each {variable} is asked for once
	uses     map[string]int        // how many inputs wanted each name for their variable
	textSize int
	err      error
}

// A variableKey tells a {variable} from another of the same name.
type variableKey struct{ name, description, defaultValue string }

func (c *converter) failf(format string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
}

func (c *converter) warnf(format string, args ...any) {
	c.plan.Warnings = append(c.plan.Warnings, fmt.Sprintf(format, args...))
}

// limitInputs fails the conversion if the lists hold too many inputs in all.
func (c *converter) limitInputs(inputs ...[]input) {
	if len(slices.Concat(inputs...)) > maxInputs {
		c.failf("it has more than %d arguments, variables and headers", maxInputs)
	}
}

// excerpt quotes text from an entry for a message.
func excerpt(text string) string { return Text(fmt.Sprintf("%.200s", text)).String() }

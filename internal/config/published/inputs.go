package published

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/lazy"
)

var (
	placeholder   = lazy.Regexp(`\{[\w.-]+\}`)
	notInVariable = lazy.Regexp(`[^A-Z0-9_]+`)
)

// A Question asks for a required value. Only Variable is fit for a terminal as it is.
type Question struct {
	Label, Description, Default string
	Choices                     []string
	Variable                    string // stands in if there is neither an answer nor a default
	Secret, Path                bool
	Another                     bool // the argument has a value already, and takes more
}

// A slot is the place of an input in the launch.
type slot struct {
	label    string // what the user knows it as
	variable string // the name to give a variable for it
	remote   bool   // it is a URL or a header
}

// slotFor names a variable after the server, so that an entry cannot read an existing one such as GITHUB_TOKEN.
func (c *converter) slotFor(label string) slot {
	label = fmt.Sprintf("%.64s", label)
	prefix, name := variableName(c.request.Name)+"_", variableName(label)
	return slot{label: label, variable: prefix + strings.TrimPrefix(name, prefix)}
}

func variableName(text string) string {
	name := strings.Trim(notInVariable().ReplaceAllString(strings.ToUpper(text), "_"), "_")
	if name == "" || name[0] <= '9' {
		return "MCP" + name
	}
	return name
}

// resolve returns the value of an input, or nil for an optional one that has none.
func (c *converter) resolve(in input, at slot) Value {
	var value Value
	switch {
	case in.Value != "":
		value = c.fill(in, at)
	case in.IsRequired:
		value = c.require(in, at)
	case homePrefix().MatchString(defaultOf(in)):
		// As plain text it would name a directory called ~. The server knows its own default.
	case defaultOf(in) != "":
		value = c.text(defaultOf(in))
	}
	if value == nil {
		c.leaveUnset(at.label)
	}
	return value
}

// defaultOf prefers stdio where the default is another transport, since that is how patchbay talks to a package.
func defaultOf(in input) string {
	if in.Default != "" && slices.Contains(in.Choices, "stdio") {
		return "stdio"
	}
	return string(in.Default)
}

// text checks a text from the entry, and returns it as a literal Value.
func (c *converter) text(text string) Value {
	if strings.ContainsRune(text, 0) {
		c.failf("a value holds a NUL character")
	}
	c.addTextSize(len(text))
	return Text(text)
}

func (c *converter) addTextSize(size int) {
	c.textSize += size
	if c.textSize > maxTextSize {
		c.failf("its values are larger than %d KiB", maxTextSize>>10)
	}
}

// fill replaces the {variables} in an input's value. It returns nil if the input can do without one that has no value.
func (c *converter) fill(in input, at slot) Value {
	template := string(in.Value)
	spans := placeholder().FindAllStringIndex(template, maxInputs+1)
	if len(spans) > maxInputs {
		c.failf("a value has more than %d variables", maxInputs)
		return nil
	}
	required, complete := in.IsRequired, true
	for _, span := range spans {
		if variable, ok := variableAt(in, span, at); ok {
			hasValue := variable.Value != "" || variable.Default != ""
			required = required || variable.IsRequired
			complete = complete && hasValue
		}
	}
	if !required && !complete {
		return nil
	}

	var value Value
	end := 0
	for _, span := range spans {
		if variable, ok := variableAt(in, span, at); ok {
			value = append(value, c.text(template[end:span[0]])...)
			value = append(value, c.variableValue(variable)...)
			end = span[1]
		}
	}
	return append(value, c.text(template[end:])...)
}

// variableAt returns the variable that a pair of braces stands for, if any. Many entries write "Bearer {key}" and
// declare nothing, so in a URL, a header or a secret that counts too. ${key} is a shell's syntax, and stays text.
func variableAt(in input, span []int, at slot) (input, bool) {
	template := string(in.Value)
	name := template[span[0]+1 : span[1]-1]
	variable, declared := in.Variables[name]
	if !declared {
		mayBeUndeclared := at.remote || in.IsSecret
		isShellSyntax := strings.HasSuffix(template[:span[0]], "$")
		if !mayBeUndeclared || isShellSyntax {
			return input{}, false
		}
		variable.IsRequired = true
	}
	variable.Name = name
	variable.Description = cmp.Or(variable.Description, in.Description)
	variable.IsSecret = variable.IsSecret || in.IsSecret && variable.Default == ""
	return variable, true
}

func (c *converter) variableValue(variable input) Value {
	if variable.Value != "" {
		return c.text(string(variable.Value))
	}
	if variable.Default != "" && !variable.IsRequired {
		return c.text(defaultOf(variable))
	}
	key := variableKey{variable.Name, variable.Description, string(variable.Default)}
	if known, ok := c.answers[key]; ok {
		c.addTextSize(known.size())
		return known
	}
	c.answers[key] = c.require(variable, c.slotFor(variable.Name))
	return c.answers[key]
}

// require returns the user's answer, or else the default, or else a new variable.
func (c *converter) require(in input, at slot) Value {
	question := c.question(in, at)
	if answer := c.ask(question); answer != nil {
		return answer
	}
	if question.Default != "" {
		return c.text(question.Default)
	}
	if len(c.plan.Variables) == maxInputs {
		c.failf("it needs more than %d values", maxInputs)
		return Text("")
	}
	c.plan.Variables = append(c.plan.Variables, Variable{question.Variable, in.Description, question.Choices})
	return Expanding("${" + question.Variable + "}")
}

func (c *converter) question(in input, at slot) Question {
	q := Question{
		Label:       at.label,
		Description: in.Description,
		Variable:    c.freeVariable(at.variable),
		Secret:      in.IsSecret || strings.EqualFold(at.label, "Authorization"),
		Path:        in.Format == "filepath" || in.Format == "file_path",
	}
	// The default of a required secret is only ever a sample, and a ~ would not be the home directory.
	if !q.Secret && !homePrefix().MatchString(defaultOf(in)) {
		q.Default = defaultOf(in)
	}
	for _, choice := range in.Choices {
		q.Choices = append(q.Choices, string(choice))
	}
	return q
}

// freeVariable numbers a name that another input has taken.
func (c *converter) freeVariable(name string) string {
	c.uses[name]++
	if c.uses[name] > 1 {
		return c.freeVariable(fmt.Sprintf("%s_%d", name, c.uses[name]))
	}
	return name
}

func (c *converter) ask(question Question) Value {
	if c.request.Ask == nil || c.err != nil {
		return nil
	}
	answer, err := c.request.Ask(question)
	c.err = err
	return answer
}

func (c *converter) leaveUnset(label string) {
	if label = excerpt(label); !slices.Contains(c.plan.Optional, label) {
		c.plan.Optional = append(c.plan.Optional, label)
	}
}

package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/wire"
)

func TestToolHelp(t *testing.T) {
	var out strings.Builder
	printToolHelp(&out, "a__file", wire.Value(`{"description":"Files\u001b]0;title\u0007 a task.","inputSchema":{
		"type":"object","required":["title"],
		"properties":{
			"title":{"type":"string","description":"One line.\nNo\u001b[31m more."},
			"size":{"anyOf":[{"$ref":"#/$defs/size"},{"type":"null"}],"default":null},
			"count":{"type":"integer","default":9007199254740993,"minimum":1},
			"steps":{"type":"array","items":{"$ref":"#/$defs/step"}},
			"odd\u001b[2J\nname":{}},
		"$defs":{
			"size":{"enum":["s","m"],"description":"How big."},
			"step":{"type":"object","allOf":[{"required":["text"]},{"properties":{"text":{"type":"string"}}}],
				"properties":{"next":{"$ref":"#/$defs/step"}}}}}}`))
	assert.Equal(t, `Files a task.

Usage:
  patchbay call a__file title=<string> [key=value ...]

Parameters:
  title  string, required
      One line.
      No more.
  size  null or string, default null, one of "s" | "m"
      How big.
  count  integer, default 9007199254740993, minimum 1
  steps  array of object
      next  object
          (nested as above)
      text  string, required
  odd name  any

Write an array or an object as JSON. 'patchbay call --help' shows the flags.
`, out.String())
}

package builtin

import (
	"context"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/policy/spill"
	"patchbay/internal/wire"
)

const (
	defaultPage = 32 << 10
	maxPage     = 1 << 20
)

var readTool = tool{
	name:   spill.ReadTool,
	serves: (*config.Server).LimitsAnyResult,
	define: func([]string) []mcp.ToolOption {
		return readOnly("Returns a page of a result that was too large to return whole. "+
			"Use it only with a handle that such a result gave you.",
			mcp.WithString("handle", mcp.Required()),
			mcp.WithInteger("offset", mcp.Description("The byte to start at; 0 unless given")),
			mcp.WithInteger("length",
				mcp.Description(fmt.Sprintf("How many bytes; %d unless given, at most %d", defaultPage, maxPage))))
	},
	answer: (*Tools).readSaved,
}

func (t *Tools) readSaved(_ context.Context, c *call.Call, arguments wire.Value) call.Reply {
	offset, offsetOK := count(arguments.Get("offset"), 0)
	length, lengthOK := count(arguments.Get("length"), defaultPage)
	if !offsetOK || !lengthOK || length == 0 {
		return call.ToolError(`"offset" and "length" are whole numbers of bytes, and "length" is at least 1.`)
	}
	page, err := t.Results.Read(c.Caller, arguments.Get("handle").Text(), offset, min(length, maxPage))
	if err != nil {
		return call.ToolError(err.Error())
	}
	position := fmt.Sprintf("[Bytes %d to %d of %d. That is the end.]", page.Start, page.End, page.Size)
	if page.End < page.Size {
		position = fmt.Sprintf("[Bytes %d to %d of %d. The next page is at offset %[2]d.]",
			page.Start, page.End, page.Size)
	}
	content := wire.Array(call.TextBlock(page.Text).Value(), call.TextBlock(position).Value())
	return call.Result(wire.Field("content", content))
}

package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// reportResult prints a tool's result, and saves its binary blocks if that is asked for.
func reportResult(cmd *cobra.Command, tool string, result wire.Object, flags callFlags) error {
	var saved map[int]string
	var saveErr error
	if flags.saveDir != "" {
		saved, saveErr = saveBlocks(flags.saveDir, tool, result.Get("content").Elements())
	}
	var err error
	failed := result.Get("isError").IsTrue()
	switch {
	case flags.asJSON || saveErr != nil: // the call has run, so what could not be saved must not be lost
		err = printJSON(cmd.OutOrStdout(), append(wire.Object{}, result...).Value())
		for _, block := range slices.Sorted(maps.Keys(saved)) {
			fmt.Fprintln(cmd.ErrOrStderr(), "saved", redact.Printable(saved[block]))
		}
	case failed:
		err = printResult(cmd.ErrOrStderr(), result, saved)
	default:
		err = printResult(cmd.OutOrStdout(), result, saved)
	}
	switch {
	case err != nil:
		return err
	case saveErr != nil:
		return fmt.Errorf("the call has run; its result is printed whole, since it could not be saved: %w", saveErr)
	case failed:
		return errReported
	}
	return nil
}

// printResult prints each block on a line. For a block that was saved, that is its path.
func printResult(w io.Writer, result wire.Object, saved map[int]string) error {
	blocks := result.Get("content").Elements()
	if structured := result.Get("structuredContent"); len(blocks) == 0 && structured != nil {
		return printJSON(w, structured)
	}
	for i, block := range blocks {
		text := cmp.Or(saved[i], describeBlock(block.Object()))
		if _, err := fmt.Fprintln(w, strings.TrimSuffix(redact.Printable(text), "\n")); err != nil {
			return err
		}
	}
	return nil
}

// describeBlock returns the text of a block, or a label for one that has none.
func describeBlock(block wire.Object) string {
	kind, advice := block.Get("type").Text(), "--json prints it whole"
	if data, _ := binaryOf(block); data != nil {
		advice = "--save DIR saves it, and " + advice
	}
	if resource := block.Get("resource").Object(); resource != nil {
		block = resource
	}
	if text := block.Get("text"); text.IsString() {
		return text.Text()
	}
	label := cmp.Or(block.Get("uri").Text(), block.Get("mimeType").Text())
	return fmt.Sprintf("[%s %s; %s]", kind, label, advice)
}

package page

import (
	"cmp"
	"slices"
	"strings"
)

// A toolOrder is the column that sorts the table of tools, after a minus sign if it descends.
// Any other value keeps the order of the config.
type toolOrder string

// A toolRow is a line of that table.
type toolRow struct {
	Tool
	Server string
}

// A toolColumn is a heading that sorts the table when it is pressed.
type toolColumn struct {
	Label     string
	Direction string // as aria-sort has it
	Next      toolOrder
}

// Rows returns the tools of all servers, in this order.
func (o toolOrder) Rows(servers []Server) (rows []toolRow) {
	for _, server := range servers {
		for _, tool := range server.Tools {
			rows = append(rows, toolRow{tool, server.Name})
		}
	}
	column, descends := strings.CutPrefix(string(o), "-")
	slices.SortStableFunc(rows, func(a, b toolRow) int {
		if descends {
			a, b = b, a
		}
		switch column {
		case "tool":
			return cmp.Compare(a.Name, b.Name)
		case "server":
			return cmp.Compare(a.Server, b.Server)
		case "tokens":
			return cmp.Compare(a.cost(), b.cost())
		}
		return 0
	})
	return rows
}

// Column returns the heading with a label. A first press on Tokens puts the costliest tool on top.
func (o toolOrder) Column(label string) toolColumn {
	ascending := toolOrder(strings.ToLower(label))
	descending := "-" + ascending
	switch {
	case o == ascending:
		return toolColumn{label, "ascending", descending}
	case o == descending:
		return toolColumn{label, "descending", ascending}
	case ascending == "tokens":
		return toolColumn{label, "none", descending}
	}
	return toolColumn{label, "none", ascending}
}

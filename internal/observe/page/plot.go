package page

import (
	"fmt"
	"strings"
	"time"

	"patchbay/internal/observe/status"
)

// The size of one period, and the height of the plot, in the units of its viewBox.
const step, height = 8, 48

// A plot is SVG paths: bars for the calls of each period and for its errors, and a line for its mean latency.
type plot struct {
	Width, Height          int
	Calls, Errors, Latency string
	MostCalls              int
	Slowest                time.Duration
	Minutes                int
}

func plotOf(periods []status.Period) plot {
	span := time.Duration(len(periods)) * status.PeriodLength
	p := plot{Width: len(periods) * step, Height: height, Minutes: int(span / time.Minute)}
	mean := func(period status.Period) time.Duration { return period.Spent / time.Duration(max(period.Calls, 1)) }
	for _, period := range periods {
		p.MostCalls = max(p.MostCalls, period.Calls)
		p.Slowest = max(p.Slowest, mean(period))
	}
	var calls, errors, latency strings.Builder
	for i, period := range periods {
		if period.Calls == 0 {
			continue
		}
		bar := func(to *strings.Builder, count int) {
			if count > 0 {
				barHeight := max(2, count*(height-4)/p.MostCalls)
				fmt.Fprintf(to, "M%d %dv-%dh%dV%[2]dz", i*step+1, height, barHeight, step-2)
			}
		}
		bar(&calls, period.Calls)
		bar(&errors, period.Errors)
		x := i*step + step/2
		y := height - 2 - mean(period)*(height-6)/max(p.Slowest, 1)
		if i == 0 || periods[i-1].Calls == 0 {
			fmt.Fprintf(&latency, "M%d %d", x, y)
		}
		fmt.Fprintf(&latency, "L%d %d", x, y)
	}
	p.Calls, p.Errors, p.Latency = calls.String(), errors.String(), latency.String()
	return p
}

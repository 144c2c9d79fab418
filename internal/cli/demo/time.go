package demo

import (
	"fmt"
	"time"
	_ "time/tzdata" // Windows and slim containers have no zone database.

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	wallClock = "2006-01-02 15:04"
	inFull    = "Monday 2006-01-02 15:04:05 MST (UTC-07:00)"
)

func timeTools() []tool {
	return []tool{{
		definition: mcp.NewTool("now", readOnly,
			mcp.WithDescription("Tell the current date and time in a time zone."),
			mcp.WithString("zone", mcp.Description("An IANA zone, such as Asia/Tokyo."), mcp.DefaultString("UTC"))),
		run: withArguments(now),
	}, {
		definition: mcp.NewTool("convert", readOnly,
			mcp.WithDescription("Convert a date and time from one time zone to another."),
			mcp.WithString("time", mcp.Required(), mcp.Description("Such as 2027-03-01 09:30, or 09:30 for today.")),
			mcp.WithString("from", mcp.Required(), mcp.Description("The IANA zone that the time is given in.")),
			mcp.WithString("to", mcp.Required(), mcp.Description("The IANA zone to convert it to."))),
		run: withArguments(convert),
	}}
}

type nowArgs struct{ Zone string }

func now(args nowArgs) (string, error) {
	zone, err := loadZone(args.Zone)
	if err != nil {
		return "", err
	}
	return time.Now().In(zone).Format(inFull), nil
}

type convertArgs struct{ Time, From, To string }

// convert repeats the time that it was given, with its offset, which tells the
// reader how an hour that occurs twice in autumn was understood.
func convert(args convertArgs) (string, error) {
	from, err := loadZone(args.From)
	if err != nil {
		return "", err
	}
	to, err := loadZone(args.To)
	if err != nil {
		return "", err
	}
	moment, err := parseTime(args.Time, from)
	if err != nil {
		return "", err
	}
	return moment.Format(inFull) + " is " + moment.In(to).Format(inFull), nil
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %q; use an IANA name, such as Asia/Tokyo", name)
	}
	return zone, nil
}

// parseTime reads what a clock in zone shows. A time with no date is today's.
func parseTime(text string, zone *time.Location) (time.Time, error) {
	if _, err := time.Parse("15:04", text); err == nil {
		text = time.Now().In(zone).Format(time.DateOnly) + " " + text
	}
	for _, layout := range []string{wallClock, time.DateTime, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		shown, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		moment, err := time.ParseInLocation(layout, text, zone)
		if err != nil || moment.Format(wallClock) != shown.Format(wallClock) {
			return time.Time{}, fmt.Errorf("clocks in %s skip %s", zone, text)
		}
		return moment, nil
	}
	return time.Time{}, fmt.Errorf("cannot read the time %q; write it like 2027-03-01 09:30, or 09:30 for today", text)
}

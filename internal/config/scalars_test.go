package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func checkParser[T any](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		got, err := parse(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range bad {
		_, err := parse(text)
		assert.Error(t, err, text)
	}
}

func TestDurations(t *testing.T) {
	checkParser(t, parseDuration, map[string]time.Duration{
		"0": 0, "0s": 0, "Off": 0, "30s": 30 * time.Second, "30 S": 30 * time.Second, "200ms": 200 * time.Millisecond,
		"5 min": 5 * time.Minute, "1.5h": 90 * time.Minute, "1 hour 30 minutes": 90 * time.Minute,
	}, "", "30", "1.5", "-1s", "-1", "1,5s", "soon", "inf", "NaN")
}

func TestSizes(t *testing.T) {
	checkParser(t, parseSize, map[string]int{
		"4096": 4096, "8MiB": 8 << 20, "8 mib": 8 << 20, "1.5MB": 1_500_000, "1,048,576": 1 << 20,
	}, "", "-1", "1,5MiB", "big", "2GiB")
}

func TestRates(t *testing.T) {
	checkParser(t, parseRate, map[string]Rate{
		"0": {}, "off": {}, "10/s": {10, time.Second}, "100 / min": {100, time.Minute},
		"5/30s": {5, 30 * time.Second}, "2 per Hour": {2, time.Hour},
	}, "", "10", "0/s", "-1/s", "1.5/s", "10/", "10/0s", "10/30", "10/x")
}

func TestLimits(t *testing.T) {
	checkParser(t, limit(-1), map[string]int{"0": 0, "5": 5, "5.0": 5, "-1": -1, "no limit": -1},
		"-2", "1e99", "NaN", "many")
	checkParser(t, limit(0), map[string]int{"0": 0, "unlimited": 0}, "-1")
}

func TestEnums(t *testing.T) {
	checkParser(t, booleans.parse,
		map[string]bool{"true": true, "Yes": true, "ON": true, "1": true, "no": false, "0": false}, "", "2", "-1")
	checkParser(t, transports.parse, map[string]Transport{
		"local": Stdio, "streamable-http": HTTP, "streamableHttp": HTTP, "streamable_http": HTTP,
		"SSE": SSE, "WebSocket": WebSocket, "remote": Detect,
	}, "grpc")
}

//go:build !amd64 && !arm64

package sandbox

// ipcCalls is empty for a processor on which no server is confined.
var ipcCalls []uint32

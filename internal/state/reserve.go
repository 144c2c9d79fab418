package state

import (
	"bytes"
	"io"
	"os"
)

// Reserve sets room aside for the next WriteReserved of path, in a file beside it.
// That is no help on a file system that copies on write, so WriteReserved may fail all the same.
func Reserve(path string, size int) error {
	if info, err := os.Stat(reservePath(path)); err == nil && info.Size() >= int64(size) {
		return nil
	}
	return Write(reservePath(path), bytes.Repeat([]byte{' '}, size))
}

// Unreserve gives back the room that Reserve set aside, if there is any.
func Unreserve(path string) { _ = os.Remove(reservePath(path)) }

// WriteReserved is Write that, if the disk has no other room, uses up what Reserve set aside.
func WriteReserved(path string, data []byte) error {
	change := PrivateFile(path, data)
	err := Apply(change)
	if err == nil {
		return nil
	}
	change.reserve = reservePath(path)
	if Apply(change) != nil {
		return err // the first says why the disk took no file
	}
	return nil
}

func reservePath(path string) string { return path + ".reserve" }

// truncateHere drops what follows the last write.
func truncateHere(file *os.File) error {
	end, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return file.Truncate(end)
}

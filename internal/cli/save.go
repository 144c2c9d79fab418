package cli

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"patchbay/internal/wire"
)

// extensions is fixed, because the system's table would let a server choose one that runs when it is opened.
var extensions = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp", "image/svg+xml": ".svg",
	"image/avif": ".avif", "image/bmp": ".bmp", "image/tiff": ".tiff",
	"audio/wav": ".wav", "audio/x-wav": ".wav", "audio/mpeg": ".mp3", "audio/ogg": ".ogg", "audio/flac": ".flac",
	"video/mp4": ".mp4", "video/webm": ".webm",
	"application/pdf": ".pdf", "application/zip": ".zip", "application/gzip": ".gz", "application/json": ".json",
	"text/plain": ".txt", "text/csv": ".csv",
}

// prepareSaveDir makes the directory and tries it, while a mistake still costs no call.
func prepareSaveDir(dir string) error {
	if dir == "" {
		return usagef("--save needs a directory")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return usagef("--save: %v", err)
	}
	trial, err := os.CreateTemp(dir, ".patchbay")
	if err != nil {
		return usagef("--save: %v", err)
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// binaryOf returns the base64 text of an image, a sound or an embedded blob, and nil for any other block.
func binaryOf(block wire.Object) (data wire.Value, mimeType string) {
	data = block.Get("data")
	if resource := block.Get("resource").Object(); resource != nil {
		block, data = resource, resource.Get("blob")
	}
	if !data.IsString() {
		return nil, ""
	}
	return data, block.Get("mimeType").Text()
}

// saveBlocks writes each binary block to a new file, and returns the paths by the index of the block.
// A file is named after the tool as the user typed it. No part of a path comes from the server.
func saveBlocks(dir, tool string, blocks []wire.Value) (map[int]string, error) {
	stem := filepath.Join(dir, notAlphanumeric().ReplaceAllString(tool, "_"))
	saved := map[int]string{}
	for i, block := range blocks {
		encoded, mimeType := binaryOf(block.Object())
		if encoded == nil {
			continue
		}
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded.Text(), "=\r\n"))
		if err != nil {
			return saved, fmt.Errorf("block %d: %w", i+1, err)
		}
		mediaType, _, _ := mime.ParseMediaType(mimeType)
		path, err := writeNumbered(stem, cmp.Or(extensions[mediaType], ".bin"), data)
		if err != nil {
			return saved, err
		}
		saved[i] = path
	}
	return saved, nil
}

// writeNumbered writes a file with the first number that is free. It never replaces a file or follows a link.
func writeNumbered(stem, extension string, data []byte) (string, error) {
	for number := 1; ; number++ {
		path := fmt.Sprintf("%s-%d%s", stem, number, extension)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = file.Write(data)
		if err := errors.Join(err, file.Close()); err != nil {
			_ = os.Remove(path) // half a file would pass for a whole one
			return "", err
		}
		return path, nil
	}
}

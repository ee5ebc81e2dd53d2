package file

import (
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
)

// fingerprint is the size and a digest of a file's content, as SIZE:DIGEST. It is empty where they are not known.
type fingerprint string

// next returns the fingerprint of a file's first size bytes, and whether those fail to begin with the content of f.
func (f fingerprint) next(path string, size int64) (now fingerprint, rewritten bool) {
	file, _, err := openRegular(path)
	if err != nil {
		return "", false // whoever reads the file reports that
	}
	defer file.Close()
	digest, read := xxhash.New(), int64(0)
	upTo := func(end int64) fingerprint {
		n, _ := io.CopyN(digest, file, end-read) // a file that ends early has another fingerprint
		read += n
		return fingerprint(fmt.Sprintf("%d:%x", read, digest.Sum64()))
	}
	var before int64
	if _, err := fmt.Sscanf(string(f), "%d:", &before); err == nil {
		rewritten = upTo(min(before, size)) != f
	}
	return upTo(size), rewritten
}

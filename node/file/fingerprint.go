package file

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// fingerprint is the size and a digest of a file's content, as SIZE:DIGEST. It is empty where they are not known.
type fingerprint string

func (f fingerprint) size() int64 {
	text, _, _ := strings.Cut(string(f), ":")
	size, _ := strconv.ParseInt(text, 10, 64)
	return size
}

// fingerprintsOf returns the fingerprints of a file's first bytes, for sizes in ascending order.
func fingerprintsOf(file io.ReaderAt, sizes ...int64) []fingerprint {
	return fingerprintsRead(fromStart(file), sizes)
}

func fromStart(file io.ReaderAt) io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }

func fingerprintsRead(content io.Reader, sizes []int64) []fingerprint {
	all := make([]fingerprint, len(sizes))
	digest, read := xxhash.New(), int64(0)
	for i, size := range sizes {
		n, _ := io.CopyN(digest, content, size-read) // a file that ends early has another fingerprint
		read += n
		all[i] = fingerprint(fmt.Sprintf("%d:%x", read, digest.Sum64()))
	}
	return all
}

// begins reports whether a file begins with the content of f.
func (f fingerprint) begins(file io.ReaderAt) bool {
	return f != "" && fingerprintsOf(file, f.size())[0] == f
}

// beginsPath is begins for a file that is not open, or may be gone.
func (f fingerprint) beginsPath(path string) bool {
	file, size, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return size >= f.size() && f.begins(file)
}

// next returns the fingerprint of a file's first size bytes, and whether those fail to begin with the content of f.
func (f fingerprint) next(path string, size int64) (now fingerprint, rewritten bool) {
	file, _, err := openRegular(path)
	if err != nil {
		return "", false // whoever reads the file reports that
	}
	defer file.Close()
	both := fingerprintsOf(file, min(f.size(), size), size)
	return both[1], f != "" && both[0] != f
}

package crypt

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// ErrNoKey means that the key that is needed was not given.
var ErrNoKey = errors.New("no key was given")

// File makes the ciphers of one file.
type File struct {
	Keys
	Algorithm wire.Algorithm
}

// NewFile starts a file with an identity of its own. counter selects AES-CTR for pages.
func NewFile(keys Keys, counter bool) *File {
	parameters := &wire.AES{AADFileUnique: make([]byte, 8)}
	_, _ = rand.Read(parameters.AADFileUnique) // never fails
	keys.AADPrefix = nil
	if counter {
		return &File{keys, wire.Algorithm{CTR: parameters}}
	}
	return &File{keys, wire.Algorithm{GCM: parameters}}
}

// FooterCipher returns the cipher of the footer key.
func (f *File) FooterCipher() (*Cipher, error) { return f.cipher(f.Footer) }

// ColumnCipher returns the cipher of a column that is encrypted as how says. It is nil for a plaintext column.
func (f *File) ColumnCipher(how *wire.ColumnCrypto, path []string) (*Cipher, error) {
	if how == nil {
		return nil, nil
	}
	key, listed := f.Columns[strings.Join(path, f.Delimiter)]
	if how.ColumnKey == nil || listed && key == nil {
		key = f.Footer
	}
	return f.cipher(key)
}

func (f *File) cipher(key []byte) (*Cipher, error) {
	parameters := cmp.Or(f.Algorithm.GCM, f.Algorithm.CTR)
	switch {
	case parameters == nil:
		return nil, errors.New("its algorithm is not known")
	case key == nil:
		return nil, ErrNoKey
	case len(f.AADPrefix) == 0 && wire.Or(parameters.SupplyAADPrefix):
		return nil, errors.New("it needs the AAD prefix that it was written with: give --aad-prefix")
	case len(f.AADPrefix) > 0 && len(parameters.AADPrefix) > 0 && !bytes.Equal(f.AADPrefix, parameters.AADPrefix):
		return nil, errors.New("the AAD prefix differs from the one that the file holds")
	}
	prefix := parameters.AADPrefix
	if wire.Or(parameters.SupplyAADPrefix) {
		prefix = f.AADPrefix
	}
	return newCipher(key, slices.Concat(prefix, parameters.AADFileUnique), f.Algorithm.CTR != nil)
}

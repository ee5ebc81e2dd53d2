package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/cmd/internal/toolbox/tags"
	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/internal/version"
)

// Output says how to write Parquet files. The zero value takes every default.
type Output struct {
	Compression string `group:"Writing" short:"z" placeholder:"CODEC" help:"UNCOMPRESSED, SNAPPY, GZIP, LZ4, LZ4_RAW, ZSTD or BROTLI. The default is SNAPPY; merge, split and retype keep each column's codec."`
	Tuning      `group:"Writing"`
	Encryption  `group:"Encryption"`
	EnforceUTF8 bool `group:"Writing" name:"enforce-utf8" help:"Fail on imported text that is not UTF-8, instead of replacing its bad bytes."`
}

// Tuning shapes a file's pages.
type Tuning struct {
	CompressionLevel           []string `placeholder:"CODEC=LEVEL" help:"Level of a codec: GZIP 1-9, ZSTD 1-22, BROTLI 0-11, LZ4 1-9, LZ4_RAW 0-9."`
	DataPageVersion            *int     `placeholder:"2" help:"Version of the data pages: 1 or 2."`
	PageSize                   int      `placeholder:"1048576" help:"Size of a data page, in bytes before compression."`
	RowGroupSize               int64    `placeholder:"134217728" help:"Size of a row group, in bytes before compression."`
	MaxDictionarySize          int      `placeholder:"1048576" help:"Bytes in a dictionary, past which a column goes on in PLAIN."`
	BinaryMinMaxTruncateLength int      `placeholder:"BYTES" help:"Shorten the least and greatest values of text and binary columns."`
	WriteCRC                   bool     `name:"write-crc" help:"Give each page a checksum."`
}

// Encryption encrypts a file.
type Encryption struct {
	WriterFooterKey     string   `placeholder:"KEY" help:"AES key that encrypts or signs the footer, in base64. Alone, it encrypts every column too."`
	WriterColumnKey     []string `sep:"none" placeholder:"PATH=KEY" help:"AES key of a column, in base64, or @footer-key. Repeat it for each column."`
	WriterKeyFile       string   `placeholder:"FILE" help:"JSON file with footer_key and column_keys. Flags override it."`
	EncryptAllColumns   bool     `help:"Encrypt the columns that have no key of their own with the footer key."`
	PlaintextFooter     bool     `help:"Sign the footer instead of encrypting it."`
	EncryptionAlgorithm string   `placeholder:"AES-GCM-V1" help:"AES-GCM-V1, or AES-GCM-CTR-V1, which does not detect changed pages."`
}

// target is a checked Output.
type target struct {
	access  *Access
	options writer.Options
	// storage holds the codec that was asked for, if any.
	storage column.Storage
	// tuned means that pages must be written anew for a flag other than the codec to take effect.
	tuned bool
}

func (o *Output) target(access *Access) (t *target, err error) {
	t = &target{access: access, options: writer.Options{
		PageVersion: wire.Or(o.DataPageVersion), PageSize: o.PageSize, RowGroupSize: o.RowGroupSize, DictionarySize: o.MaxDictionarySize,
		BoundLength: o.BinaryMinMaxTruncateLength, Checksums: o.WriteCRC, CreatedBy: version.CreatedBy("toolbox"),
	}}
	if err := o.Tuning.check(); err != nil {
		return nil, err
	}
	if o.Compression != "" {
		named, err := codec.Named(o.Compression)
		if err != nil {
			return nil, err
		}
		t.storage.Codec = &named
	}
	t.options.Levels, err = codec.ParseLevels(o.CompressionLevel)
	if err != nil {
		return nil, err
	}
	t.options.Encryption, err = o.encryption(access)
	sized := cmp.Or(o.PageSize, o.MaxDictionarySize, o.BinaryMinMaxTruncateLength, len(o.CompressionLevel)) != 0 || o.RowGroupSize != 0
	t.tuned = sized || o.DataPageVersion != nil || o.WriteCRC || t.options.Encryption != nil
	return t, err
}

func (t *Tuning) check() error {
	const most = 512 << 20 // a page's sizes are 32-bit
	switch v := t.DataPageVersion; {
	case v != nil && *v != 1 && *v != 2:
		return fmt.Errorf("--data-page-version is 1 or 2, not %d", *v)
	case min(t.PageSize, t.MaxDictionarySize, t.BinaryMinMaxTruncateLength) < 0 || t.RowGroupSize < 0:
		return errors.New("a size or a length cannot be negative")
	case max(t.PageSize, t.MaxDictionarySize) > most:
		return fmt.Errorf("--page-size and --max-dictionary-size are at most %d", most)
	}
	return nil
}

func (s *Encryption) encryption(access *Access) (*writer.Encryption, error) {
	const gcm, ctr = "AES-GCM-V1", "AES-GCM-CTR-V1"
	algorithm := strings.ToUpper(cmp.Or(s.EncryptionAlgorithm, gcm))
	if algorithm != gcm && algorithm != ctr {
		return nil, fmt.Errorf("--encryption-algorithm is %s or %s, not %q", gcm, ctr, s.EncryptionAlgorithm)
	}
	keys, err := access.keys(s.WriterKeyFile, s.WriterFooterKey, "", s.WriterColumnKey)
	switch {
	case err != nil:
		return nil, err
	case keys.Footer != nil:
		all := s.EncryptAllColumns || len(keys.Columns) == 0
		return &writer.Encryption{Keys: keys, AllColumns: all, PlaintextFooter: s.PlaintextFooter, Counter: algorithm == ctr}, nil
	case len(keys.Columns) > 0 || s.EncryptAllColumns || s.PlaintextFooter || s.WriterKeyFile != "":
		return nil, errors.New("every kind of encryption needs --writer-footer-key, or footer_key in --writer-key-file")
	}
	return nil, nil
}

// recompress returns storage with the codec that was asked for, if any.
func (t *target) recompress(storage []column.Storage) []column.Storage {
	storage = slices.Clone(storage)
	for i := range storage {
		storage[i].Codec = cmp.Or(t.storage.Codec, storage[i].Codec)
	}
	return storage
}

// publish replaces the file at a location with what fill writes, or leaves it as it was.
func (t *target) publish(ctx context.Context, location string, fill func(remote.Writer) error) error {
	out, err := remote.Create(ctx, location, t.access.Options)
	if err != nil {
		return err
	}
	defer out.Abort()
	if err := fill(out); err != nil {
		return err
	}
	return out.Commit()
}

// write publishes a Parquet file with the rows that fill adds.
func (t *target) write(ctx context.Context, location string, schema tags.Schema, pairs []wire.KeyValue, fill func(*writer.Writer) error) error {
	if len(schema.Root.Leaves) == 0 {
		return errors.New("there are no columns to write")
	}
	options := t.options
	options.KeyValues = pairs
	return t.publish(ctx, location, func(out remote.Writer) error {
		w, err := writer.New(out, schema.Root, schema.Storage, options)
		if err != nil {
			return err
		}
		if err := fill(w); err != nil {
			return err
		}
		return w.Close()
	})
}

// Package encodings measures each column of a file under every encoding and codec, and picks the best portable pair.
package encodings

import (
	"context"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/store/pfor"
)

const batchRows = 16 << 10

// The codecs and encodings that are measured. Those that every common reader takes come first, and win a tie in this order.
var (
	codecs    = []format.CompressionCodec{format.Uncompressed, format.Snappy, format.Zstd, format.Gzip, format.Lz4Raw, format.Brotli}
	encodings = []format.Encoding{
		format.Plain, format.RLE, format.RLEDictionary, format.DeltaBinaryPacked,
		format.DeltaLengthByteArray, format.DeltaByteArray, format.ByteStreamSplit,
	}
)

const portableCodecs, portableEncodings = 4, 4

// Report is the sizes of a file's columns over its first MeasuredRows.
type Report struct {
	Rows         int64    `json:"rows"`
	MeasuredRows int64    `json:"measuredRows"`
	Columns      []Column `json:"columns"`
	// Command rewrites the file with each column's Best.
	Command string `json:"command"`
}

// Column is one column's sizes, in bytes, page headers and levels included.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Stored is what the measured rows take in the file now.
	Stored int64   `json:"stored"`
	Trials []Trial `json:"encodings"`
	Best   Choice  `json:"best"`

	path []string
}

// Trial is a column's size in one encoding, by codec.
type Trial struct {
	Encoding string           `json:"encoding"`
	Portable bool             `json:"portable"`
	Sizes    map[string]int64 `json:"sizes"`
}

// Choice is the smallest way to store a column that every common reader takes.
type Choice struct {
	Encoding string `json:"encoding"`
	Codec    string `json:"codec"`
	Size     int64  `json:"size"`
}

type measurement struct {
	spans       []reader.Span
	groups      []*reader.Group
	compressors []codec.Compressor
	progress    func(rows int)
}

// Measure encodes the first rows of each column in every way. It tells progress of each column's rows, one call at a time.
func Measure(ctx context.Context, file *reader.File, rows int64, progress func(rows int64)) (*Report, error) {
	var mu sync.Mutex
	m := &measurement{spans: file.Spans(0, rows), progress: func(rows int) {
		mu.Lock()
		defer mu.Unlock()
		progress(int64(rows))
	}}
	for _, span := range m.spans {
		group, err := file.Group(span.Group)
		if err != nil {
			return nil, err
		}
		m.groups = append(m.groups, group)
	}
	for _, c := range codecs {
		compressor, err := codec.Levels{}.Compressor(c)
		if err != nil {
			return nil, err
		}
		m.compressors = append(m.compressors, compressor)
	}
	leaves := file.Root.Leaves
	report := &Report{Rows: file.Rows, MeasuredRows: min(rows, file.Rows), Columns: make([]Column, len(leaves))}
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(cores.Count())
	for i, leaf := range leaves {
		work.Go(func() error { return m.measure(ctx, leaf, len(leaves), &report.Columns[i]) })
	}
	return report, work.Wait()
}

func (m *measurement) measure(ctx context.Context, leaf *tree.Node, columns int, c *Column) error {
	*c = Column{Name: leaf.String(), Type: leaf.Type.String(), path: leaf.Path}
	var meters []*writer.Meter
	c.Trials, meters = m.trials(leaf, columns)
	for i, span := range m.spans {
		group := m.groups[i]
		if err := m.feed(ctx, group, span, leaf, meters); err != nil {
			return err
		}
		c.Stored += int64(float64(group.Chunks[leaf.First].Meta.CompressedSize) * (float64(span.Rows) / float64(group.NumRows)))
	}
	for i, meter := range meters {
		sizes, err := meter.Sizes()
		if err != nil {
			return err
		}
		c.Trials[i].Portable = c.Trials[i].Portable && !meter.WideDeltas()
		c.record(&c.Trials[i], sizes)
	}
	return nil
}

func (m *measurement) feed(ctx context.Context, group *reader.Group, span reader.Span, leaf *tree.Node, meters []*writer.Meter) error {
	scanner, err := group.Scan(span, []*tree.Node{leaf})
	if err != nil {
		return err
	}
	for batch, err := range scanner.Batches(ctx, span.Rows, batchRows) {
		for i := 0; i < len(meters) && err == nil; i++ {
			err = meters[i].Add(batch.Vectors[leaf.First])
		}
		if err != nil {
			return err
		}
		m.progress(batch.Rows)
	}
	return nil
}

func (m *measurement) trials(leaf *tree.Node, columns int) (trials []Trial, meters []*writer.Meter) {
	for i, encoding := range encodings {
		// The writer stores no dictionary of booleans.
		if column.Supports(encoding, *leaf.Type) && (*leaf.Type != format.Boolean || !column.IsDictionary(encoding)) {
			trials = append(trials, Trial{Encoding: encoding.String(), Portable: i < portableEncodings})
			meters = append(meters, writer.NewMeter(leaf, columns, encoding, nil, m.compressors))
		}
	}
	if recode := map[format.Type]func([]byte) []byte{format.Int32: patched[int32], format.Int64: patched[int64]}[*leaf.Type]; recode != nil {
		trials = append(trials, Trial{Encoding: "PFOR"})
		meters = append(meters, writer.NewMeter(leaf, columns, format.Plain, recode, m.compressors))
	}
	return trials, meters
}

// patched turns a PLAIN page's values into a PFOR page.
func patched[T pfor.Int](plain []byte) []byte { return pfor.Append(nil, unsafecast.Slice[T](plain)) }

func (c *Column) record(trial *Trial, sizes []int64) {
	trial.Sizes = map[string]int64{}
	for i, size := range sizes {
		trial.Sizes[codecs[i].String()] = size
		if trial.Portable && i < portableCodecs && (c.Best == Choice{} || size < c.Best.Size) {
			c.Best = Choice{trial.Encoding, codecs[i].String(), size}
		}
	}
}

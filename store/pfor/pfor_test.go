package pfor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func decode[T Int](page []byte) ([]T, error) {
	reader, err := NewReader[T](page)
	var values []T
	for chunk := make([]T, 700); err == nil; {
		var n int
		n, err = reader.Read(chunk)
		values = append(values, chunk[:n]...)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return values, err
}

func roundTrip[T Int](t rapid.TB, values []T) []byte {
	t.Helper()
	page := Append(nil, values)
	got, err := decode[T](page)
	if err != nil || !slices.Equal(got, values) {
		t.Fatalf("%d values came back as %d others, error %v", len(values), len(got), err)
	}
	return page
}

func everyWidth[T Int](t *testing.T, frame T) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := range 8*valueBytes[T]() + 1 {
		for _, count := range []int{1, 7, 8, 9, 63, 1000, 1023, 1024, 1025, 2048, 2500} {
			values := make([]T, count)
			for i := range values {
				values[i] = frame + T(random.Uint64()>>(64-width))
			}
			values[0] = frame
			page := roundTrip(t, values)
			first := headerBytes + binary.LittleEndian.Uint32(page[headerBytes:])
			if got := page[int(first)+valueBytes[T]()]; count >= 1000 && int(got) != width {
				t.Errorf("%d values of %d bits were packed at %d", count, width, got)
			}
		}
	}
}

func TestEveryWidthAndPartialVectors(t *testing.T) {
	everyWidth[int32](t, math.MinInt32)
	everyWidth[int64](t, math.MinInt64)
}

func TestAnyValuesComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		roundTrip(t, rapid.SliceOfN(rapid.Int32(), 0, 3000).Draw(t, "int32"))
		roundTrip(t, rapid.SliceOfN(rapid.Int64(), 0, 3000).Draw(t, "int64"))
	})
}

// small is the page of the values 100, 101, 1000000, 103, 102, 101, 2000000, 100.
var small = []byte{
	0, 10, 4, 8, 0, 0, 0, // header
	4, 0, 0, 0, // offsets
	100, 0, 0, 0, 2, 2, 0, // frame, width, exceptions
	0b11_00_01_00, 0b00_00_01_10, // distances
	2, 0, 6, 0, // positions
	0x40, 0x42, 0x0f, 0, 0x80, 0x84, 0x1e, 0,
}

func TestLayout(t *testing.T) {
	got := Append([]byte("kept"), []int32{100, 101, 1_000_000, 103, 102, 101, 2_000_000, 100})
	if want := append([]byte("kept"), small...); !bytes.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestNoWidthIsCheaper(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64(), 1, VectorSize).Draw(t, "values")
		size, frame := len(Append(nil, values))-headerBytes-offsetBytes-8-infoBytes, slices.Min(values)
		for width := range 65 {
			cost := packedBytes(len(values), width)
			for _, value := range values {
				if uint64(value-frame)>>width != 0 {
					cost += positionBytes + 8
				}
			}
			if cost < size {
				t.Fatalf("width %d takes %d bytes, and the chosen one %d", width, cost, size)
			}
		}
	})
}

func TestSkipUnpacksNothing(t *testing.T) {
	values := make([]int64, 3*VectorSize)
	for i := range values {
		values[i] = int64(i * i)
	}
	page := Append(nil, values)
	second := headerBytes + binary.LittleEndian.Uint32(page[headerBytes+offsetBytes:])
	page[second+8] = 200 // no reader gets through this vector
	reader, err := NewReader[int64](page)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]int64, 5)
	for _, skip := range []int{3, 2*VectorSize - 1} {
		from := len(values) - reader.Len() + skip
		err := reader.Skip(skip)
		if _, readErr := reader.Read(got); err != nil || readErr != nil || !slices.Equal(got, values[from:from+5]) {
			t.Errorf("from %d: got %v, errors %v and %v", from, got, err, readErr)
		}
	}
	if reader.Skip(reader.Len()+1) == nil || reader.Skip(-1) == nil {
		t.Error("skipped out of the page")
	}
}

func TestMalformedPages(t *testing.T) {
	for _, c := range []struct {
		at   int
		to   byte
		want string
	}{
		{0, 1, "version 1"}, {1, 2, "2^2"}, {1, 16, "2^16"}, {2, 8, "values of 8 bytes"},
		{6, 0x80, "a count of -"}, {6, 0x7f, "too few for the offsets"}, {3, 0, "do not start"}, {3, 13, "calls for 16"},
		{7, 5, "do not start"}, {15, 33, "width of 33"}, {15, 3, "calls for 15"}, {16, 9, "9 exceptions"},
		{20, 8, "position 8"}, {22, 2, "position 2"},
	} {
		page := slices.Clone(small)
		page[c.at] = c.to
		if _, err := decode[int32](page); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("byte %d set to %d: got %v, want %q", c.at, c.to, err, c.want)
		}
	}
	for length := range len(small) {
		if _, err := decode[int32](small[:length]); !errors.Is(err, ErrMalformed) {
			t.Errorf("cut to %d bytes: got %v", length, err)
		}
	}
	if _, err := decode[int32](append(slices.Clone(small), 0)); !errors.Is(err, ErrMalformed) {
		t.Errorf("with a byte after the end: got %v", err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(small)
	f.Add(Append(nil, make([]int64, 1500)))
	f.Add(Append(nil, []int64{math.MinInt64, 0, 5, math.MaxInt64}))
	f.Fuzz(func(t *testing.T, page []byte) {
		survives[int32](t, page)
		survives[int64](t, page)
	})
}

func survives[T Int](t *testing.T, page []byte) {
	if values, err := decode[T](page); err == nil {
		roundTrip(t, values)
	} else if !errors.Is(err, ErrMalformed) {
		t.Errorf("unexpected error %v", err)
	}
}

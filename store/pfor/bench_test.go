package pfor

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

var distributions = []struct {
	name  string
	value func(random *rand.Rand, i int) int64
}{
	{"constant", func(*rand.Rand, int) int64 { return 42 }},
	{"sequential", func(_ *rand.Rand, i int) int64 { return int64(i) }},
	{"clustered", func(random *rand.Rand, i int) int64 { return int64(i/5000)*1_000_000 + random.Int64N(200) }},
	{"outlier-heavy", func(random *rand.Rand, _ int) int64 {
		if random.IntN(10) == 0 {
			return random.Int64N(1 << 30)
		}
		return 1000 + random.Int64N(100)
	}},
	{"random", func(random *rand.Rand, _ int) int64 { return int64(random.Uint64()) }},
	// Like the date key of a TPC-DS sales table: Julian days, spread over five years.
	{"tpcds-like", func(random *rand.Rand, _ int) int64 { return 2_450_816 + random.Int64N(1827) }},
}

func BenchmarkInt32(b *testing.B) { benchmark[int32](b) }
func BenchmarkInt64(b *testing.B) { benchmark[int64](b) }

func benchmark[T Int](b *testing.B) {
	for _, distribution := range distributions {
		random, values := rand.New(rand.NewPCG(1, 2)), make([]T, 100*VectorSize)
		for i := range values {
			values[i] = T(distribution.value(random, i))
		}
		page, plain := Append(nil, values), len(values)*valueBytes[T]()
		run := func(direction string, work func() error) {
			b.Run(fmt.Sprintf("%s/%s", distribution.name, direction), func(b *testing.B) {
				b.SetBytes(int64(plain))
				for b.Loop() {
					if err := work(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(plain)/float64(len(page)), "ratio")
			})
		}
		run("encode", func() error { page = Append(page[:0], values); return nil })
		run("decode", func() error {
			reader, err := NewReader[T](page)
			if err == nil {
				_, err = reader.Read(values)
			}
			return err
		})
	}
}

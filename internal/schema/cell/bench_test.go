package cell

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func BenchmarkScanFields(b *testing.B) {
	for name, decimals := range map[string]int{"whole": 0, "readings": 2, "all digits": -1} {
		b.Run(name, func(b *testing.B) {
			const n = 4096
			var text []byte
			starts, random := make([]int, n), rand.New(rand.NewPCG(1, 2))
			for i := range starts {
				starts[i] = len(text)
				text = append(strconv.AppendFloat(text, 50+10*random.NormFloat64(), 'f', decimals, 64), ',')
			}
			padded, places, tags, bits := string(text)+string(make([]byte, FieldSlack)), make([]int, n), make([]Tag, n), make([]int64, n)
			for b.Loop() {
				copy(places, starts)
				for i := 0; i < n; i++ {
					i += FieldScannerFor('.', ',').Scan(padded, places[i:], tags[i:], bits[i:])
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/field")
		})
	}
}

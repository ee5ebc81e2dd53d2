package decode_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/bind"
	"github.com/parqflow/parqflow/schema/internal/decode"
)

// plantRows spells rows of the thirteen-column plant workload, each through format.
func plantRows(n int, format string) []string {
	rows := make([]string, n)
	for i := range rows {
		at := time.UnixMilli(1_783_900_800_000 + int64(i/8)*1000).UTC().Format("2006-01-02T15:04:05.000Z")
		wave := math.Sin(float64(i))
		rows[i] = fmt.Sprintf(format, at, i%8+1, 72+9*wave, 72.5+9*wave, 120+40*wave, 1.8+wave/3, 35+20*wave, 55+40*wave, 6.5+wave/3, 14+4*wave, i%8*1000, i%3 == 0, []string{"idle", "fill", "heat"}[i%3])
	}
	return rows
}

const plantJSON = `{"_time":%q,"section":"vat-%02d","TempPV":%.2f,"TempSP":%.1f,"AgitRpmPV":%.1f,"PressurePV":%.3f,"FlowPV":%.2f,"LevelPV":%.1f,"pH":%.2f,"MotorAmps":%.2f,"BatchCount":%d,"ValveOpen":%t,"state":%q}`

func benchmarkWrite(b *testing.B, body string, from option.Origin, o *option.Options) {
	data := []byte(body)
	var stored []columnar.Field
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		rows, err := decode.Decode(data, from, o)
		if err != nil {
			b.Fatal(err)
		}
		bound, err := bind.Bind(rows, stored, o)
		if err != nil {
			b.Fatal(err)
		}
		stored = bound.Fields
	}
}

func BenchmarkJSONBody(b *testing.B) {
	benchmarkWrite(b, "["+strings.Join(plantRows(5000, plantJSON), ",")+"]", option.Origin{}, &option.Options{Key: []string{"_time", "section"}})
}

func BenchmarkJSONMessage(b *testing.B) {
	benchmarkWrite(b, plantRows(1, plantJSON)[0], option.Origin{Topic: "plant/vat"}, &option.Options{Key: []string{"_time", "section"}})
}

const (
	plantHeader = "_time,section,TempPV,TempSP,AgitRpmPV,PressurePV,FlowPV,LevelPV,pH,MotorAmps,BatchCount,ValveOpen,state\n"
	plantCSV    = "%s,vat-%02d,%.2f,%.1f,%.1f,%.3f,%.2f,%.1f,%.2f,%.2f,%d,%t,%s\n"
)

func BenchmarkCSVFile(b *testing.B) {
	data := strings.NewReader(plantHeader + strings.Repeat(strings.Join(plantRows(10_000, plantCSV), ""), 50))
	b.SetBytes(data.Size())
	b.ReportAllocs()
	for b.Loop() {
		stream, _ := decode.Open(data, data.Size(), option.Origin{}, nil)
		var stored []columnar.Field
		for rows, err := stream.Next(); !errors.Is(err, io.EOF); rows, err = stream.Next() {
			if err != nil {
				b.Fatal(err)
			}
			bound, err := bind.Bind(rows, stored, nil)
			if err != nil {
				b.Fatal(err)
			}
			stored = bound.Fields
		}
	}
}

func BenchmarkSparseBody(b *testing.B) {
	var body strings.Builder
	for row := range 500 {
		fmt.Fprintf(&body, `{"t":%d`, row)
		for i := range 10 {
			fmt.Fprintf(&body, `,"tag%03d":%d.5`, (row*7+i*53)%500, row)
		}
		body.WriteString("}\n")
	}
	benchmarkWrite(b, body.String(), option.Origin{}, nil)
}

package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

const (
	keyed = ".parquet?key=" + plant.Key
	// So many of the plant's rows nearly fill the largest body, as JSON and as CSV, and the largest MQTT message.
	largestJSON, largestCSV, largestMessage = 265_000, 680_000, 66_000
)

func init() {
	add := func(name, about string, crowds func(b *bench) ([]crowd, error)) {
		register("overload-"+name, "under a memory cap: "+about, func(b *bench) error {
			list, err := crowds(b)
			if err != nil {
				return err
			}
			return overload(b, list)
		})
	}
	add("small", "1,500 clients with small bodies", func(b *bench) ([]crowd, error) {
		return []crowd{writers(b.size(1000), "a#"+keyed, plantRows(0, 100)), writers(b.size(500), "b#"+keyed, plantRows(0, 4000))}, nil
	})
	add("large", "the largest bodies, of JSON and of CSV", func(b *bench) ([]crowd, error) {
		return []crowd{writers(4, "a#"+keyed, plantRows(0, b.size(largestJSON))), writers(4, "b#"+keyed, plant.Rows{To: b.size(largestCSV)}.CSV())}, nil
	})
	add("envelope", "the largest bodies, with their rows inside one object", func(b *bench) ([]crowd, error) {
		return []crowd{writers(4, "#"+keyed+"&rows=values", fmt.Appendf(nil, `{"values":%s}`, plantRows(0, b.size(largestJSON))))}, nil
	})
	add("dense", "the largest bodies, of one-digit cells", func(b *bench) ([]crowd, error) {
		return []crowd{writers(4, "#.parquet", digits(b.size(4_000_000)))}, nil
	})
	add("gzip", "small bodies that inflate to the limit, and past it", func(b *bench) ([]crowd, error) {
		return []crowd{
			writers(16, "a#"+keyed, gzipped(plantRows(0, b.size(largestJSON)))),
			writers(16, "b#.parquet", gzipped(bytes.Repeat([]byte(" "), 200<<20))).refused(http.StatusRequestEntityTooLarge),
		}, nil
	})
	add("wide", "rows of 4,000 columns", func(b *bench) ([]crowd, error) {
		return []crowd{writers(16, "#.parquet?key=n", wideRows(4000)(0, b.size(200)))}, nil
	})
	add("sparse", "small bodies whose rows each fill one of 4,000 columns", func(b *bench) ([]crowd, error) {
		post := func(rows int) crowd {
			return writers(4, "#.parquet?key=n", jsonArray(0, rows, func(dst []byte, row int) []byte { return fmt.Appendf(dst, `{"n":%d,"c%d":1.5}`, row, row%4000) }))
		}
		// The first is just under the limit on empty cells.
		return []crowd{post(b.size(3400)), post(20_000).refused(http.StatusRequestEntityTooLarge)}, nil
	})
	add("narrow", "bodies of 20 MB, of one-digit cells", func(b *bench) ([]crowd, error) {
		return []crowd{writers(4, "#.parquet", digits(b.size(1_300_000)))}, nil
	})
	add("form", "the largest files, sent as curl -F does", func(b *bench) ([]crowd, error) {
		const part = "--b\r\nContent-Disposition: form-data; name=file; filename=vat.csv\r\n\r\n%s\r\n--b--"
		c := writers(4, "#"+keyed, fmt.Appendf(nil, part, plant.Rows{To: b.size(largestCSV)}.CSV()))
		c.headers = []string{"Content-Type", "multipart/form-data; boundary=b"}
		return []crowd{c}, nil
	})
	add("page", "the largest files, dropped on the page", func(b *bench) ([]crowd, error) {
		file := digits(b.size(4_000_000))
		return []crowd{
			{clients: 2, method: http.MethodPost, path: "/_api/preview?target=#.parquet", body: file},
			{clients: 2, method: http.MethodPost, path: "/_api/load?target=#.parquet", body: file},
		}, nil
	})
	add("lines", "the largest bodies of line protocol", func(b *bench) ([]crowd, error) {
		post := func(lines []byte) crowd {
			return crowd{clients: 2, method: http.MethodPost, path: "/api/v2/write?bucket=#", body: lines, status: http.StatusNoContent}
		}
		var short []byte
		for n := range b.size(2_000_000) {
			short = fmt.Appendf(short, "m a=1,b=2,c=3,d=4,e=5 %d\n", n)
		}
		return []crowd{post(plantLines(plant.Rows{To: b.size(largestJSON)}, plantFields)), post(short)}, nil
	})
	add("xlsx", "workbooks of 100,000 rows", func(b *bench) ([]crowd, error) {
		book, err := workbook(b.size(100_000))
		return []crowd{writers(16, "#"+keyed, book)}, err
	})
	add("files", "batches that each touch 5,000 files", func(b *bench) ([]crowd, error) {
		devices := b.size(5000)
		return []crowd{writers(2, "#/power.parquet?key=device,n&partition=device", deviceRows(devices)(0, 2*devices))}, nil
	})
	add("reads", "downloads, charts and pages of a million rows", func(b *bench) ([]crowd, error) {
		return readingCrowds(), b.seed("vat.parquet", b.size(1_000_000), 100_000)
	})
	add("async", "bodies of every size with respond-async", func(b *bench) ([]crowd, error) {
		return []crowd{
			writers(b.size(200), "a"+keyed, plantRows(0, 1)).async(), writers(32, "b#"+keyed, plantRows(0, 4000)).async(),
			writers(4, "c#"+keyed, plantRows(0, b.size(largestJSON))).async(),
		}, nil
	})
	add("mixed", "writers of every size, and readers", func(b *bench) ([]crowd, error) {
		return append(readingCrowds(),
			writers(8, "a#"+keyed, plantRows(0, b.size(largestJSON))), writers(24, "b#"+keyed, plantRows(0, b.size(40_000))),
			writers(60, "c#"+keyed, plantRows(0, 4000)), writers(4, "vat"+keyed, lateRows(b.size(1_000_000), 0)),
		), b.seed("vat.parquet", b.size(1_000_000), 100_000)
	})
	register("overload-mqtt", "under a memory cap: small and large messages, faster than they can be stored", overloadMQTT)
}

func readingCrowds() []crowd {
	return []crowd{
		readers(8, "/data/vat.parquet"), readers(4, "/data/vat.parquet?format=parquet&offset=1"),
		readers(8, "/_api/chart?name=vat.parquet&column=TempPV&column=pH&slices=500"), readers(32, "/_api/rows?name=vat.parquet&limit=200"),
	}
}

func digits(rows int) []byte {
	return []byte("a,b,c,d,e,f,g,h\n" + strings.Repeat("1,2,3,4,5,6,7,8\n", rows))
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid, and a buffer takes every write
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func workbook(rows int) ([]byte, error) {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err == nil {
		err = sheet.SetRow("A1", []any{"_time", "section", "TempPV", "pH"})
	}
	for row := 0; row < rows && err == nil; row++ {
		err = sheet.SetRow(fmt.Sprint("A", row+2), []any{plant.Time(row), fmt.Sprint("vat-", row%plant.Sections), seeded(row).Float64(), 6.8})
	}
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = errors.Join(sheet.Flush(), book.Write(&file))
	return file.Bytes(), err
}

// overloadMQTT lets the broker queue without limit, so all that is published must arrive.
func overloadMQTT(b *bench) error {
	return underCap(b, func(config testbed.Config) (*testbed.Server, string, error) {
		d, err := subscribe(b, config, route{key: plant.Key})
		if err != nil {
			return nil, "", err
		}
		ctx, cancel := b.overloadTime()
		defer cancel()
		bursts := []struct{ files, rows int }{{12, largestMessage}, {100, 4000}, {1000, 1}}
		for n := 0; err == nil && (n < len(bursts) || ctx.Err() == nil); n++ {
			burst := bursts[n%len(bursts)]
			err = d.upsert(shape{files: b.size(burst.files)}.fileNames(), plant.Rows{To: b.size(burst.rows), Seed: uint64(n)}.JSON())
		}
		return d.server, fmt.Sprintf("%d messages stored", d.sent), err
	})
}

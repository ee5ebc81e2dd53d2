package decode_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

func TestLoggerSamples(t *testing.T) {
	const toa5 = "TIMESTAMP:timestamp(local) RECORD:int64 BattV_Min:double AirT_Avg:double Soil(1):double Rain_Tot:int64\n"
	schematest.Run(t, []schematest.Case{
		{Name: "TOA5", Input: schematest.Sample(t, "campbell_toa5.dat"), With: "nullValues=NAN,INF", Says: "line 3 holds units;line 4;nullValues=-7999", Want: toa5 + `2025-03-04T23:40:00|811|12.91|2|-|0
			2025-03-04T23:50:00|812|12.9|1.874|3.2|0
			2025-03-05T00:00:00|813|12.9|-7999|-|0`},
		{Name: "TOA5 under a title, without options", Input: "Ridge station\n\n" + schematest.Sample(t, "campbell_toa5.dat"), Says: "2 missing readings", Want: toa5 + `2025-03-04T23:40:00|811|12.91|2|-|0
			2025-03-04T23:50:00|812|12.9|1.874|3.2|0
			2025-03-05T00:00:00|813|12.9|-7999|-|0`},
		{Name: "HOBO", Input: schematest.Sample(t, "hobo.csv"), With: "timeFormat=mdy", Says: "Plot Title",
			Want: `#:int64 Date Time, GMT-07:00:timestamp Temp, °F (LGR S/N: 10000001, SEN S/N: 10000001):double Coupler Attached (LGR S/N: 10000001):string End Of File (LGR S/N: 10000001):string
			1|2025-03-05T06:30:00Z|44.118|-|-
			2|2025-03-05T07:00:00Z|43.934|-|-
			3|2025-03-05T19:00:00Z|47.48|-|-
			4|2025-03-05T19:07:41Z|-|Logged|-
			5|2025-03-05T19:08:02Z|-|-|Logged`},
		{Name: "HOBO without options", Input: schematest.Sample(t, "hobo.csv"), Fails: fault.ErrUnusable, Says: "timeFormat=mdy"},
		{Name: "German Excel", Input: schematest.Sample(t, "excel_de.csv"), Says: `1 error cell;"#NV" on line 5`,
			Want: `Zeit:timestamp(local) Charge:string Temperatur °C:double Menge:int64 Feuchte:string In Ordnung:string Bemerkung:string
			2025-04-03T06:00:00|00417|21.5|1250|45,2%|WAHR|-
			2025-04-03T07:00:00|00418|-0.75|980|47,0%|FALSCH|Tür offen; geprüft
			zweite Zeile
			2025-04-04T06:00:00|00419|-|12400|46,1%|WAHR|Filter 3 €`},
		{Name: "sep", Input: schematest.Sample(t, "excel_sep_hint.csv"), Says: "Druck_2", Want: `Zeit:timestamp(local) Druck:double Druck_2:double
			2025-04-13T06:00:00|1.013|0.998
			2025-04-13T06:01:00|1.015|1.001`},
		{Name: "WinCC", Input: schematest.Sample(t, "wincc_datalog.csv"), With: "timeColumn=Time_ms&timeFormat=excel_1e6", Says: "2 marker or comment lines",
			Want: `VarName:string TimeString:timestamp(local) VarValue:double Validity:int64 Time_ms:timestamp(local)
			Kühler.Temp|2025-03-04T09:00:00|4.125|1|2025-03-04T09:00:00
			Kühler.Druck|2025-03-04T09:00:00|2|1|2025-03-04T09:00:00
			Kühler.Temp|2025-03-04T09:00:00|4.25|1|2025-03-04T09:00:00.500
			Kühler.Druck|2025-03-04T09:00:10|0|0|2025-03-04T09:00:10
			Kühler.Temp|2025-03-04T09:05:00|-0.5|1|2025-03-04T09:05:00`},
		{Name: "WinCC's time is no epoch", Input: schematest.Sample(t, "wincc_datalog.csv"), With: "timeColumn=Time_ms", Fails: fault.ErrUnusable, Says: "excel_1e6"},
		{Name: "a hand-kept workbook", Input: schematest.Sample(t, "shift_log.xlsx"), Says: `not "Notes";1 error cell;number of days`,
			Want: `Time:timestamp(local) Batch:string Temp:double Yield:double Run time:double
			2025-03-04T06:10:00|00417|21|0.452|1.083333333333333
			2025-03-04T07:20:00|418|21.456|-|0.0625
			2025-03-04T08:40:00|00419|-|0.461|-`},
	})
}

func TestJSONSamples(t *testing.T) {
	const kiln = "Payload.nsu=http://example.com/plant;s=Kiln.Temp.Value"
	schematest.Run(t, []schematest.Case{
		{Name: "Kepware", Input: schematest.Sample(t, "kepware.jsonl"), With: "rows=values&splitValue=v&timeColumn=t", Says: "not stored: timestamp", Want: `id:string v:double v_text:string q:boolean t:timestamp
			Line2.Mixer.Temp|63|-|true|2025-03-04T08:00:00.110Z
			Line2.Mixer.Running|-|true|true|2025-03-04T08:00:00.110Z
			Line2.Mixer.Recipe|-|007|true|2025-03-04T08:00:00.110Z
			Line2.Mixer.Temp|63.4000015|-|true|2025-03-04T08:00:00.610Z
			Line2.Mixer.Temp|63.4000015|-|true|2025-03-04T08:00:00.610Z
			Line2.Mixer.Pressure|0|-|false|2025-03-04T08:00:01.500Z
			Line2.Mixer.Zones|-|[61.5,62,64.25]|true|2025-03-04T08:00:01.500Z`},
		{Name: "OPC UA", Input: schematest.Sample(t, "opcua_pubsub.jsonl"), Says: "means no time;keep-alive",
			With: "rows=Messages&onInvalid=null&fields=Timestamp," + kiln + ",Payload.Cycles.Value,Payload.Draft.Value,Payload.Draft.Status.Code,Payload.Draft.SourceTimestamp",
			Want: "Timestamp:timestamp_nanos " + kiln + `:double Payload.Cycles.Value:string Payload.Draft.Value:double Payload.Draft.Status.Code:int64 Payload.Draft.SourceTimestamp:timestamp_nanos
			2025-03-04T08:00:00.123456700Z|912|9007199254740993|0.42|-|2025-03-04T08:00:00.123456700Z
			2025-03-04T08:00:01.123456700Z|-|-|-|2147483648|-`},
		{Name: "Python", Input: schematest.Sample(t, "python_nan.jsonl"), With: "timeColumn=ts&onInvalid=null", Says: `"-Infinity"`, Want: `ts:timestamp at:timestamp(local) probe:string temp °C:double leak:double
			2025-03-04T08:00:00.123456Z|2025-03-04T09:00:00.123456|NaN probe|20|0.00001
			2025-03-04T08:00:01.123456Z|2025-03-04T09:00:01|p2|-|0
			2025-03-04T08:00:02.123456Z|2025-03-04T09:00:02.123456|p2|-|-
			2025-03-04T08:00:03.123456Z|2025-03-04T09:00:03.123456|p2|-|2.5e-7`},
		{Name: "rtl_433", Input: schematest.Sample(t, "rtl_433_time_options.jsonl"), With: "timeColumn=time&fields=time,id", Skipped: []int{3}, Says: `"@0.262144s" is not a time`, Want: `time:timestamp id:int64
			2025-03-04T08:00:00Z|141
			2025-03-04T08:00:00.250Z|141
			2025-03-04T08:00:01Z|141`},
		{Name: "Sparkplug as JSON", Input: schematest.Sample(t, "sparkplug_decoded.json"), With: "rows=metrics&splitValue=value&timeColumn=timestamp", Says: "not stored: seq",
			Want: `name:string type:string value:double value_text:string timestamp:timestamp
			Chiller/Temp|Float|4.099999904632568|-|2025-03-04T08:00:00Z
			Chiller/Run|Boolean|-|true|2025-03-04T08:00:00Z`},
		{Name: "a Sparkplug birth", Input: schematest.Sample(t, "sparkplug_dbirth.bin"), From: option.Origin{Topic: "spBv1.0/dairy/DBIRTH/edge1/chiller"}, Fails: fault.ErrMalformed, Says: "Sparkplug B"},
		{Name: "Sparkplug data", Input: schematest.Sample(t, "sparkplug_ddata.bin"), Fails: fault.ErrMalformed, Says: "sparkplug decode"},
	})
}

func TestMessageSamples(t *testing.T) {
	for _, c := range []struct {
		file, topics, with string
		unusable           int
		want               string
	}{
		{"tasmota_sensor", "", "key=Time&fields=Time,AM2301.Temperature,DS18B20-1.Id", 2, `Time:timestamp(local) AM2301.Temperature:double DS18B20-1.Id:string
			1970-01-01T00:00:09|12|0000041E2209
			2025-03-04T09:00:00|12|0000041E2209
			2025-03-04T09:05:00|-|0000041E2209
			2025-03-04T09:05:00|6.4|0000041E2209`},
		{"tasmota_energy", "", "fields=ENERGY.Total,ENERGY.Power", 1, "ENERGY.Total:double ENERGY.Power:int64\n88.41|0\n88.415|61"},
		{"tasmota_energy", "", "splitValue=ENERGY.Total,ENERGY.Power&fields=ENERGY.Power,ENERGY.Power_text", 0, "ENERGY.Power:int64 ENERGY.Power_text:string\n0|-\n61|-\n-|[140,9]"},
		{"zigbee2mqtt", "", "fields=temperature,voltage,contact,update.state", 3, `temperature:double voltage:double contact:boolean update.state:double?
			21|3000|-|-
			21.46|3000|-|-
			-|229.6|-|-
			-|-|false|-`},
		{"shelly_gen1", "", "", 0, "value_text:string value:double\ntrue|-\non|-\n-|0\n-|48120\n-|27.31\n-|0\n-|742.15\n-|742.15\noff|-"},
		{"shelly_gen2", "", "timeColumn=params.ts&fields=params.ts,params.switch:0.apower,params.switch:0.aenergy.by_minute", 0,
			`params.ts:timestamp params.switch:0.apower:double params.switch:0.aenergy.by_minute:string
			2025-03-04T08:00:00.370Z|0|-
			2025-03-04T08:00:00.370Z|-|-
			2025-03-04T08:00:02.100Z|415.8|-
			2025-03-04T08:01:00Z|-|[6701.250,0.000,0.000]`},
		{"esphome", "/state", "nullValues=nan,None", 0, "value:double\n-\n18\n18.4\n-"},
	} {
		d, unusable := &schematest.Dataset{}, 0
		for line := range strings.Lines(schematest.Sample(t, c.file+".mqtt.tsv")) {
			topic, payload, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			if !strings.HasSuffix(topic, c.topics) {
				continue
			}
			if err := d.Decode(payload, option.Origin{Topic: topic}, schematest.Options(t, c.with)); errors.Is(err, fault.ErrUnusable) {
				unusable++
			} else if err != nil {
				t.Fatalf("%s: %v", c.file, err)
			}
		}
		if d.String() != strings.ReplaceAll(c.want, "\t", "") || unusable != c.unusable {
			t.Errorf("%s: %d unusable, and\n%v", c.file, unusable, d)
		}
	}
}

func TestWeatherStationFiles(t *testing.T) {
	for _, c := range []struct {
		file, with    string
		rows, columns int
		cells         map[string]string
	}{
		{"midc_raw_20181018.txt", "key=Year,DOY,MST&nullValues=-7999", 1440, 19,
			map[string]string{"Diffuse Horiz [W/m^2]": "double 0", "Temp CHP1 [deg C]": "double null", "Direct Normal [W/m^2]": "double -0.411739"}},
		{"tmy3_723170TYA.CSV", "", 8760, 71,
			map[string]string{"Time (HH:MM)": `string "01:00"`, "PresWth (METAR code)": `string "00"`, "Dew-point (C)": "double 6.1"}},
	} {
		data, err := os.ReadFile(testenv.Shared(t, "inputs", "real", c.file))
		d := &schematest.Dataset{}
		err = errors.Join(err, d.Stream(schematest.Options(t, c.with), schematest.InputOf(string(data), option.Origin{})))
		if err != nil || d.Batch.Len != c.rows || len(d.Fields) != c.columns {
			t.Fatalf("%s: %d rows, %d columns, %v", c.file, d.Batch.Len, len(d.Fields), err)
		}
		for name, want := range c.cells {
			if column := d.Batch.Column(name); column.Type.String()+" "+string(column.AppendJSON(nil, 0)) != want {
				t.Errorf("%s: %s is %v %s, want %s", c.file, name, column.Type, column.AppendJSON(nil, 0), want)
			}
		}
	}
}

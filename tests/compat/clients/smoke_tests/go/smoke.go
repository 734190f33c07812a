// The smoke test for the Go driver. The arguments are the server URIs.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"
	_ "time/tzdata"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"
	"github.com/neo4j/neo4j-go-driver/v6/neo4j/config"
	"github.com/neo4j/neo4j-go-driver/v6/neo4j/notifications"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

func createDriver(uri, password string) neo4j.Driver {
	auth := neo4j.BasicAuth(os.Getenv("NEO4J_USERNAME"), password, "")
	return must(neo4j.NewDriver(uri, auth, func(c *config.Config) { c.TelemetryDisabled = true }))
}

func fetchValue(result neo4j.Result, err error) any {
	return must(must(result, err).Single(ctx)).Values[0]
}

func checkValues(session neo4j.Session) {
	makeSampleTime := func(zone *time.Location) time.Time {
		return time.Date(2024, 7, 1, 12, 30, 15, 123456789, zone)
	}
	utcPlusTwo := time.FixedZone("Offset", 7200)
	for _, sample := range [][2]any{
		{"null", nil},
		{"true", true},
		{"-9223372036854775808", int64(math.MinInt64)},
		{"0.1", 0.1},
		{"1 / 0.0", math.Inf(1)},
		{"'né 🙂'", "né 🙂"},
		{"$value", []byte{0, 255}},
		{"[1, 'a']", []any{1, "a"}},
		{"{k: [true]}", map[string]any{"k": []any{true}}},
		{"date('1969-07-20')", neo4j.Date(time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC))},
		{"localtime('12:30:15.123456789')", neo4j.LocalTime(makeSampleTime(time.UTC))},
		{"time('12:30:15.123456789+02:00')", neo4j.Time(makeSampleTime(utcPlusTwo))},
		{"localdatetime('2024-07-01T12:30:15.123456789')", neo4j.LocalDateTime(makeSampleTime(time.UTC))},
		{"datetime('2024-07-01T12:30:15.123456789+02:00')", makeSampleTime(utcPlusTwo)},
		{"datetime('2024-07-01T12:30:15.123456789[Europe/Paris]')", makeSampleTime(must(time.LoadLocation("Europe/Paris")))},
		{"duration('P14M3DT4.000000005S')", neo4j.DurationOf(14, 3, 4, 5)},
		{"point({x: 1, y: 2})", neo4j.Point2D{SpatialRefId: 7203, X: 1, Y: 2}},
		{"point({longitude: 1, latitude: 2, height: 3})", neo4j.Point3D{SpatialRefId: 4979, X: 1, Y: 2, Z: 3}},
	} {
		literal, value := sample[0], sample[1]
		query := fmt.Sprintf("WITH %s AS actual RETURN actual, coalesce(actual = $value, $value IS NULL)", literal)
		row := must(must(session.Run(ctx, query, map[string]any{"value": value})).Single(ctx)).Values
		var outcome any = row
		if row[1] == true && fmt.Sprintf("%T %[1]v", row[0]) == fmt.Sprintf("%T %[1]v", value) {
			outcome = "ok"
		}
		fmt.Printf("value %s: %v\n", literal, outcome)
	}
}

func checkPath(session neo4j.Session) {
	query := "CREATE p = (:Person {name: 'Ann'})<-[:KNOWS {since: 2020}]-(:Person {name: 'Bob'}) RETURN p"
	path := fetchValue(session.Run(ctx, query, nil)).(neo4j.Path)
	start, knows := path.Nodes[0], path.Relationships[0]
	names := map[string]any{}
	for _, node := range path.Nodes {
		names[node.ElementId] = node.Props["name"]
	}
	fmt.Println("path:", start.Labels[0], start.Props["name"], knows.Type, knows.Props["since"],
		"from", names[knows.StartElementId])
}

func checkDeadlockRetry(driver neo4j.Driver, session neo4j.Session) {
	var attemptCount atomic.Int32
	var firstLockBarrier, workers sync.WaitGroup
	incrementVisits := func(tx neo4j.ManagedTransaction, name string) (any, error) {
		query := "MATCH (p:Person {name: $name}) SET p.visits = coalesce(p.visits, 0) + 1"
		result, err := tx.Run(ctx, query, map[string]any{"name": name})
		if err != nil {
			return nil, err
		}
		return result.Consume(ctx)
	}
	runManagedTransaction := func(first, second string) {
		defer workers.Done()
		workerSession := driver.NewSession(ctx, neo4j.SessionConfig{})
		defer workerSession.Close(ctx)
		must(workerSession.ExecuteWrite(ctx, func(tx neo4j.ManagedTransaction) (any, error) {
			attempt := attemptCount.Add(1)
			must(incrementVisits(tx, first))
			if attempt <= 2 {
				firstLockBarrier.Done()
				firstLockBarrier.Wait()
			}
			return incrementVisits(tx, second)
		}))
	}
	firstLockBarrier.Add(2)
	workers.Add(2)
	go runManagedTransaction("Ann", "Bob")
	go runManagedTransaction("Bob", "Ann")
	workers.Wait()
	visits := fetchValue(session.Run(ctx, "MATCH (p:Person) RETURN sum(p.visits)", nil))
	fmt.Printf("deadlock: %d attempts, %d visits\n", attemptCount.Load(), visits)
}

func checkRollback(session neo4j.Session) {
	countQuery := "MATCH (p:Person) RETURN count(p)"
	tx := must(session.BeginTransaction(ctx))
	must(must(tx.Run(ctx, "CREATE (:Person)", nil)).Consume(ctx))
	uncommittedCount := fetchValue(tx.Run(ctx, countQuery, nil))
	panicOnError(tx.Rollback(ctx))
	fmt.Printf("rollback: %d inside, %d after\n", uncommittedCount, fetchValue(session.Run(ctx, countQuery, nil)))
}

func checkStreaming(session neo4j.Session) {
	var sum int64
	for row, err := range must(session.Run(ctx, "UNWIND range(1, 10000) AS i RETURN i", nil)).Records(ctx) {
		sum += must(row, err).Values[0].(int64)
	}
	fmt.Println("streaming:", sum)
}

func printStatuses(driver neo4j.Driver, name string, settings neo4j.SessionConfig) {
	session := driver.NewSession(ctx, settings)
	defer session.Close(ctx)
	summary := must(must(session.Run(ctx, "MATCH (a:Persn), (b:Person) RETURN a, b", nil)).Consume(ctx))
	fmt.Printf("statuses %s:", name)
	for _, status := range summary.GqlStatusObjects() {
		fmt.Print(" ", status.GqlStatus())
	}
	fmt.Println()
}

func main() {
	uris, password := os.Args[1:], os.Getenv("NEO4J_PASSWORD")
	driver := createDriver(uris[0], password)
	session := driver.NewSession(ctx, neo4j.SessionConfig{FetchSize: 100})
	checkValues(session)
	checkPath(session)
	checkDeadlockRetry(driver, session)
	checkRollback(session)
	checkStreaming(session)
	printStatuses(driver, "all", neo4j.SessionConfig{})
	printStatuses(driver, "warnings", neo4j.SessionConfig{NotificationsMinSeverity: notifications.WarningLevel})
	printStatuses(driver, "recognized", neo4j.SessionConfig{
		NotificationsDisabledClassifications: notifications.DisableClassifications(notifications.Unrecognized),
	})
	types := fetchValue(session.Run(ctx, "CALL og.schema() YIELD entity_types RETURN entity_types", nil))
	fmt.Println("og:", types.([]any)[0].(map[string]any)["name"])
	panicOnError(driver.Close(ctx))
	for _, uri := range uris {
		uriDriver := createDriver(uri, password)
		result := must(neo4j.ExecuteQuery(ctx, uriDriver, "MATCH (p:Person) RETURN count(p)", nil,
			neo4j.EagerResultTransformer, neo4j.ExecuteQueryWithReadersRouting()))
		fmt.Printf("%s: %d\n", uri, result.Records[0].Values[0])
		panicOnError(uriDriver.Close(ctx))
	}
	var authError *neo4j.Neo4jError
	if errors.As(createDriver(uris[0], "wrong").VerifyConnectivity(ctx), &authError) {
		fmt.Println("wrong password:", authError.Code)
	}
}

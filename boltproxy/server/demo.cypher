// Mean radii and orbital periods, rounded.
CREATE (sun:Star {name: 'Sun', radius_km: 695700})
FOREACH (planet IN [
  ['Mercury', 'rocky', 2440, 88.0, []],
  ['Venus', 'rocky', 6052, 224.7, []],
  ['Earth', 'rocky', 6371, 365.3, [['Moon', 1737, 27.3]]],
  ['Mars', 'rocky', 3390, 687.0, [['Phobos', 11, 0.3], ['Deimos', 6, 1.3]]],
  ['Jupiter', 'gas giant', 69911, 4332.6,
    [['Io', 1822, 1.8], ['Europa', 1561, 3.6], ['Ganymede', 2634, 7.2], ['Callisto', 2410, 16.7]]],
  ['Saturn', 'gas giant', 58232, 10759.2,
    [['Enceladus', 252, 1.4], ['Rhea', 764, 4.5], ['Titan', 2575, 15.9]]],
  ['Uranus', 'ice giant', 25362, 30688.5, [['Miranda', 236, 1.4], ['Titania', 789, 8.7]]],
  ['Neptune', 'ice giant', 24622, 60182.0, [['Triton', 1353, 5.9]]]
] |
  CREATE (p:Planet {name: planet[0], kind: planet[1], radius_km: planet[2]})
  CREATE (p)-[:ORBITS {period_days: planet[3]}]->(sun)
  FOREACH (moon IN planet[4] |
    CREATE (:Moon {name: moon[0], radius_km: moon[1]})-[:ORBITS {period_days: moon[2]}]->(p)
  )
)
WITH sun
UNWIND [
  ['Apollo 11', '1969-07-16', ['NASA'], [['Moon', 1969, 'landing']]],
  ['Mariner 10', '1973-11-03', ['NASA'], [['Venus', 1974, 'flyby'], ['Mercury', 1974, 'flyby']]],
  ['Viking 1', '1975-08-20', ['NASA'], [['Mars', 1976, 'landing']]],
  ['Voyager 2', '1977-08-20', ['NASA'],
    [['Jupiter', 1979, 'flyby'], ['Saturn', 1981, 'flyby'], ['Uranus', 1986, 'flyby'],
     ['Miranda', 1986, 'flyby'], ['Neptune', 1989, 'flyby'], ['Triton', 1989, 'flyby']]],
  ['Voyager 1', '1977-09-05', ['NASA'],
    [['Jupiter', 1979, 'flyby'], ['Io', 1979, 'flyby'], ['Saturn', 1980, 'flyby'],
     ['Titan', 1980, 'flyby']]],
  ['Galileo', '1989-10-18', ['NASA'],
    [['Jupiter', 1995, 'orbit'], ['Ganymede', 1996, 'flyby'], ['Europa', 1996, 'flyby']]],
  ['Cassini-Huygens', '1997-10-15', ['NASA', 'ESA'],
    [['Saturn', 2004, 'orbit'], ['Titan', 2005, 'landing'], ['Enceladus', 2005, 'flyby']]],
  ['Mars Express', '2003-06-02', ['ESA'], [['Mars', 2003, 'orbit']]],
  ['Akatsuki', '2010-05-20', ['JAXA'], [['Venus', 2015, 'orbit']]],
  ['Chandrayaan-3', '2023-07-14', ['ISRO'], [['Moon', 2023, 'landing']]]
] AS mission
CREATE (m:Mission {name: mission[0], launched: date(mission[1])})
FOREACH (agency IN mission[2] | MERGE (a:Agency {name: agency}) CREATE (a)-[:SENT]->(m))
WITH m, mission
UNWIND mission[3] AS visit
MATCH (body:Planet|Moon {name: visit[0]})
CREATE (m)-[:VISITED {year: visit[1], how: visit[2]}]->(body)

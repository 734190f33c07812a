from contextlib import suppress
from datetime import date

import neomodel as nm
from fakes import CANDIDATE_COUNT, DIMENSIONS, FACTS, QUESTION, embed_text
from neomodel import Q, db
from neomodel.scripts.neomodel_inspect_database import inspect_database
from neomodel.semantic_filters import FulltextFilter, VectorFilter
from neomodel.sync_.match import Collect, NodeNameResolver, Path
from transcript import AUTH, URI, record_result


class Stay(nm.StructuredRel):
    since = nm.DateProperty(index=True)
    permit = nm.StringProperty(unique_index=True)


class City(nm.StructuredNode):
    name = nm.StringProperty(unique_index=True, required=True)
    residents = nm.RelationshipFrom("Person", "LIVED_IN", model=Stay)


class Person(nm.StructuredNode):
    uid = nm.UniqueIdProperty()
    name = nm.StringProperty(unique_index=True, required=True)
    born = nm.IntegerProperty(index=True)
    cities = nm.RelationshipTo(City, "LIVED_IN", model=Stay)
    spouse = nm.Relationship("Person", "MARRIED", cardinality=nm.ZeroOrOne)


class Note(nm.StructuredNode):
    text = nm.StringProperty(fulltext_index=nm.FulltextIndex(analyzer="english"))
    embedding = nm.ArrayProperty(nm.FloatProperty(), vector_index=nm.VectorIndex(DIMENSIONS))


def list_names(nodes):
    return [node.name for node in nodes]


def get_error_name(action):
    try:
        action()
    except nm.NeomodelException as error:
        return type(error).__name__


url = URI.replace("://", f"://{':'.join(AUTH)}@")
db.set_connection(url)
db.install_all_labels()
db.install_all_labels()
db.cypher_query("CALL db.awaitIndexes()")

paris, vienna = City.nodes.bulk_get_or_create({"name": "Paris"}, {"name": "Vienna"})
marie, pierre, lise = Person.nodes.bulk_create(
    {"name": "Marie Curie", "born": 1867},
    {"name": "Pierre Curie", "born": 1859},
    {"name": "Lise Meitner", "born": 1878},
)
with db.transaction:
    marie.spouse.connect(pierre)
    marie.cities.connect(paris, {"since": date(1891, 11, 3), "permit": "a"})
    pierre.cities.connect(vienna, {"since": date(1859, 5, 15)})
    pierre.cities.reconnect(vienna, paris)
    lise.cities.connect(vienna, {"since": date(1878, 11, 7), "permit": "c"})
with suppress(InterruptedError), db.transaction:
    City(name="Atlantis").save()
    raise InterruptedError
for fact in FACTS:
    Note(text=fact.text, embedding=embed_text(fact.text)).save()

record_result("a second Paris", get_error_name(City(name="Paris").save))
record_result("a second spouse", get_error_name(lambda: marie.spouse.connect(lise)))
record_result(
    "by pattern", list_names(Person.nodes.filter(name__icontains="CURIE").order_by("-born"))
)
or_filter = Q(born__lt=1860) | ~Q(name__endswith="Curie")
record_result("either", list_names(Person.nodes.filter(or_filter).order_by("name")))
record_result("unmarried", list_names(Person.nodes.filter(spouse__exists=False)))
record_result("by relationship", list_names(paris.residents.match(since__gt=date(1880, 1, 1))))
record_result(
    "across", list_names(row[0] for row in Person.nodes.filter(cities__name="Vienna").all())
)
record_result("page", [len(Person.nodes), list_names(Person.nodes.order_by("born")[1:3])])
cities_with_residents = City.nodes.traverse(
    Path("residents", include_nodes_in_return=False, include_rels_in_return=False)
)
rows = cities_with_residents.annotate(people=Collect(NodeNameResolver("residents"))).all()
record_result("gathered", [(row[0].name, list_names(row[-1])) for row in rows], ordered=False)

vector_matches = Note.nodes.filter(
    vector_filter=VectorFilter(CANDIDATE_COUNT, "embedding", embed_text(QUESTION))
)
record_result("nearest", [(note.text, score) for note, score in vector_matches.all()[:2]])
full_text_matches = Note.nodes.filter(fulltext_filter=FulltextFilter("universities", "text", 2))
record_result("stemmed", [(note.text, score) for note, score in full_text_matches.all()])

lise.delete()
_imports, *classes = inspect_database(url).splitlines()
record_result("inspected", classes, ordered=False)

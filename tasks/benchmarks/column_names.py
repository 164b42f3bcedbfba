"""The names under which benchmarks' columns are found, without case, spaces or underscores.

Names in one string rank alike. A later string is used only if no earlier one is of use.
"""

QUESTION = ("question questions", "questiontext questionstem stem", "prompt query problem", "q")
OPTIONS = ("options choices answerchoices answeroptions", "candidates endings option choice choicelist")
DISTRACTORS = ("distractors incorrectanswers wronganswers",)
ANSWER = (
    "answer answerindex answeridx answerkey answerletter answerlabel answertext correctanswer correctoption "
    "correctchoice correctindex",
    "correct cop gold goldanswer gtanswer ans answerid answeroption correctchoiceidx correctidx "
    "correctletter rightanswer gtoption",
    "label target solution groundtruth gt key answers",
)
ID = ("questionid", "qid", "id", "uid", "quid", "questionidx", "questionuid", "sampleid", "index", "idx")
MEDIA = (
    *("videoid", "youtubeurl", "videourl", "videoname", "videopath", "video", "youtubeid", "videouid"),
    *("videoidx", "videofile", "vid", "vidname", "videos", "clipid", "clipname", "clip"),
    *("group", "studyid", "caseid", "imageid", "imagepath", "imagename", "imagefile", "imageurl", "imgid"),
    *("imgpath", "imgname", "figurepath", "image", "img", "images", "imagepaths", "image1", "dataid"),
    *("media", "filename", "url"),
)
SOURCE = ("sourceid", "sourcevideo", "patientid", "patient")
GROUP = (*SOURCE, *MEDIA)
TYPE = (
    *("questiontype", "tasktype", "type", "task", "category", "subject", "questioncategory"),
    *("questiontypeid", "subjectname", "subfield", "dim"),
)
DURATION = ("durations", "duration")
SPANS = (("starts", "ends"), ("timestart", "timeend"), ("starttime", "endtime"), ("start", "end"))

# The columns that are made from the keys of a nested file.
OUTER_KEY = "outer key {}"
OWN_KEY = "own key"
